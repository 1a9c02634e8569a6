"""Scripted agents for the rig. They know the tasks, so their traces are for tests only."""

from support.solver import solve

from toolrig.catalogue import Catalogue
from toolrig.loop import Episode, Job

CATALOGUE = Catalogue()
UNLOCKING = [
    ("get_document_context", {}),
    ("plan_tasks", {"tasks": ["edit"]}),
    ("find_text", {"find": "e"}),
]


def call(episode, tool, **arguments):
    return episode.turn([(tool, arguments)])[0]


def offered(episode):
    return [tool.name for tool in episode.offer()]


def writes(job):
    toolsets = job.workflow.toolsets
    route = "macro" if "composite" in toolsets and "split" not in toolsets else "primitive"
    return list(solve(job.task, job.step, toolsets, route))


def solved(job):
    """An episode that makes the right writes, each after whatever its gate asks for."""
    episode = Episode(job)
    for tool, arguments in writes(job):
        for move in [("discover_tools", {"query": tool}), *UNLOCKING]:
            if tool not in offered(episode) and move[0] in episode.tools:
                episode.turn([move])
        episode.turn([(tool, arguments)])
    return episode


def first_job(workflow, scenario="12"):
    return Job("script", CATALOGUE.workflow(workflow), CATALOGUE.blocks("editor", scenario)[0][0])
