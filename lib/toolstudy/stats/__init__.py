"""Statistics on the steps and calls tables. The task is the unit of every test.

The functions that take a table return a tidy frame, whose columns their docstrings list.
docs/statistics.md gives the methods and the reasons for them.
"""

from toolstudy.stats.cascades import error_after_error
from toolstudy.stats.contrasts import compare, contrast_table, interaction_table, question_steps
from toolstudy.stats.inference import (
    ALPHA,
    holm,
    interval_floor,
    mean_interval,
    odds_ratio,
    rate_interval,
    sign_flip,
    smallest_p,
)
from toolstudy.stats.paired import FINDINGS, paired_difference, task_differences, unpaired_tasks
from toolstudy.stats.pareto import dominance, frontier, pareto
from toolstudy.stats.power import (
    mcnemar_power,
    power_table,
    tasks_for_effect,
    tasks_for_margin,
    tasks_needed,
)
from toolstudy.stats.reliability import pass_k, task_pass_k
from toolstudy.stats.sensitivity import sensitivity
from toolstudy.stats.summaries import summary
from toolstudy.stats.tasks import FAMILIES, task_means, task_rates, token_sources

__all__ = [
    "ALPHA",
    "FAMILIES",
    "FINDINGS",
    "compare",
    "contrast_table",
    "dominance",
    "error_after_error",
    "frontier",
    "holm",
    "interaction_table",
    "interval_floor",
    "mcnemar_power",
    "mean_interval",
    "odds_ratio",
    "paired_difference",
    "pareto",
    "pass_k",
    "power_table",
    "question_steps",
    "rate_interval",
    "sensitivity",
    "sign_flip",
    "smallest_p",
    "summary",
    "task_differences",
    "task_means",
    "task_pass_k",
    "task_rates",
    "tasks_for_effect",
    "tasks_for_margin",
    "tasks_needed",
    "token_sources",
    "unpaired_tasks",
]
