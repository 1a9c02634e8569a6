"""The two published tables, and what can be checked from them alone."""

from toolstudy.published.audit import fixed_workflow_claims, study_claims
from toolstudy.published.sizes import (
    common_size,
    fixed_workflow_power,
    pairwise_tests,
    smallest_sizes,
)
from toolstudy.published.tables import findings, fixed_workflow, study, study_frontier

__all__ = [
    "common_size",
    "findings",
    "fixed_workflow",
    "fixed_workflow_claims",
    "fixed_workflow_power",
    "pairwise_tests",
    "smallest_sizes",
    "study",
    "study_claims",
    "study_frontier",
]
