import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.rig import CATALOGUE, call, first_job, offered

from toolrig.loop import Episode

MOVES = {
    "view": ("get_document_context", {}),
    "outline": ("get_outline", {}),
    "find": ("find_text", {"find": "Norvik"}),
    "plan": ("plan_tasks", {"tasks": ["edit"]}),
    "tick": ("mark_task_done", {"number": 1}),
    "abort": ("abort_task", {"reason": "stuck"}),
    "insert": ("insert_text", {"index": 30, "new_text": "x"}),
    "bold": ("set_emphasis", {"start_index": 30, "end_index": 34, "emphasis": "bold"}),
    "macro": ("replace_all", {"find": "Norvik", "new_text": "Norvik A"}),
    "bad": ("delete_text", {"start_index": 5, "end_index": 99_999}),
    "discover": ("discover_tools", {"query": "insert text"}),
    "invented": ("make_it_so", {}),
}
MARKS = {"ok": "", "blocked": "!", "rejected": "?", "unknown": "#"}


def played(workflow, moves):
    episode = Episode(first_job(workflow))
    return episode, episode.turn([MOVES[move.rstrip("!?#")] for move in moves.split()])


def states(calls):
    return [re.search(r"\[State: (\w+)", made.result)[1] for made in calls]


# A move is followed by ! where it is blocked, ? where rejected and # where there is no such tool.
@pytest.mark.parametrize(
    ("workflow", "moves"),
    [
        ("A", "insert insert bad? macro# discover#"),
        ("L", "plan# insert"),
        ("C", "view insert! discover insert insert bold!"),
        ("D", "insert! find insert! view insert bold! find bold! view bad? bold"),
        ("F", "insert! find insert! plan insert! find insert insert! find insert! view find bold"),
        ("F", "plan find bad? insert! find insert! view insert! find insert"),
        ("F", "plan tick find insert! plan find insert"),
        ("F", "plan find abort insert! view!"),
        ("G", "macro! plan insert! macro macro! view macro view find insert"),
        ("R", "insert! outline insert bold macro insert! find insert! view insert insert"),
        ("R", "view bad? insert! view insert"),
        ("S", "bold! outline bold bold insert bold! find insert! view macro macro! view bold"),
        ("T", "bold insert insert macro"),
        ("J", "insert insert bad? insert"),
        ("K", "macro macro"),
        ("M", "macro insert"),
    ],
)
def test_what_a_gate_blocks_and_lets_through(workflow, moves):
    _, calls = played(workflow, moves)
    names = [move.rstrip("!?#") for move in moves.split()]
    assert [n + MARKS[c.status] for n, c in zip(names, calls, strict=True)] == moves.split()
    assert all(c.result.startswith("SYSTEM INTERCEPT") for c in calls if c.status == "blocked")


@pytest.mark.parametrize("workflow", "FGJK")
def test_the_fsm_has_eight_states(workflow):
    _, calls = played(workflow, "invented view plan find insert view find bad view tick abort")
    expected = "START PLAN SEARCH MUTATE VERIFY SEARCH MUTATE RECOVER SEARCH DONE ABORTED"
    assert states(calls) == expected.split()


def test_without_a_scratchpad_the_fsm_does_not_ask_for_a_plan():
    episode, calls = played("M", "view find insert view")
    assert states(calls) == ["SEARCH", "MUTATE", "VERIFY", "SEARCH"]
    assert "plan_tasks" not in episode.system


def test_t_hides_writes_like_s_but_carries_them_out_with_a_warning():
    (s, _), (t, _) = played("S", "view insert"), played("T", "view insert")
    assert offered(s) == offered(t) and "insert_text" not in offered(t)
    late = t.turn([MOVES["bold"]])[0]
    assert late.status == "ok" and "INDEX SHIFT" in late.result


def test_observing_workflows_offer_everything_and_open_ones_add_nothing():
    episode, _ = played("K", "insert")
    assert offered(episode) == list(episode.tools)
    assert "[State" not in played("E", "insert")[1][0].result


def test_discovery_finds_each_write_from_its_description_and_nothing_from_nonsense():
    for name, tool in Episode(first_job("C")).tools.items():
        episode = Episode(first_job("C"))
        call(episode, "discover_tools", query=tool.description)
        assert name in offered(episode)
    episode = Episode(first_job("C"))
    before = offered(episode)
    assert "No tool matches" in call(episode, "discover_tools", query="zzz qqq").result
    assert offered(episode) == before


def test_the_scratchpad_warns_from_the_second_error_in_a_row():
    for workflow, expected in (("A", [0, 1, 0, 0]), ("L", [0, 0, 0, 0])):
        _, calls = played(workflow, "bad bad view bad")
        assert ["errors in a row" in made.result for made in calls] == expected


EDITOR = [name for name, workflow in CATALOGUE.workflows.items() if workflow.world == "editor"]


@given(st.sampled_from(EDITOR), st.lists(st.sampled_from(sorted(MOVES)), max_size=8))
def test_a_call_that_does_not_succeed_changes_nothing(workflow, moves):
    episode = Episode(first_job(workflow))
    for move in moves:
        before = episode.finish().final_html
        if episode.turn([MOVES[move]])[0].status != "ok":
            assert episode.finish().final_html == before
