import pytest
from support.rig import call, first_job, offered, solved, writes

import toolstudy
from toolrig.loop import Episode
from toolrig.store import Store


def analysed(episode, folder):
    store = Store(folder)
    store.create("scripted")
    store.append(episode.finish())
    return toolstudy.load(folder).steps.iloc[0]


def stale_index():
    episode = Episode(first_job("A"))
    edits = [made for made in episode.finish().expected_calls if made.route == "primitive"]
    # The first edit moves the second one's target.
    for made in edits[:2]:
        call(episode, made.tool, **{name: values[0] for name, values in made.arguments.items()})
    return episode


def gold_for_yellow():
    job = first_job("V", "11")
    episode, moves = Episode(job), writes(job)
    next(args for _, args in moves if args.get("format_value") == "yellow")["format_value"] = "gold"
    episode.turn(moves)
    return episode


def one_call(workflow, tool, **arguments):
    episode = Episode(first_job(workflow))
    call(episode, tool, **arguments)
    return episode


RANGE = {"start_index": 0, "end_index": 4}
PLAID = {"format_type": "color", "format_value": "plaid"}


@pytest.mark.parametrize(
    ("script", "failure"),
    [
        (stale_index, "response"),
        (gold_for_yellow, "response"),
        (lambda: one_call("D", "delete_text", **RANGE), "planning context_hallucination"),
        (lambda: one_call("A", "make_bold", **RANGE), "planning selection_hallucination"),
        (lambda: one_call("A", "abort_task", reason="too hard"), "planning abort"),
        (lambda: one_call("A", "format_text", **RANGE, **PLAID), "execution invalid_enum"),
        (lambda: one_call("A", "set_emphasis", **RANGE, emphasis="x"), "execution invalid_enum"),
        (
            lambda: one_call("A", "delete_text", start_index=0, end_index=9999),
            "execution bad_index",
        ),
        (lambda: one_call("A", "delete_text", start_index=0), "execution bad_schema"),
    ],
)
def test_a_faulty_script_gets_its_error_class(tmp_path, script, failure):
    step = analysed(script(), tmp_path)
    assert not step.passed
    assert " ".join(step[["failure_class", "failure_subtype"]].dropna()) == failure


def test_a_solved_step_passes(tmp_path):
    step = analysed(solved(first_job("F")), tmp_path)
    assert step.passed and step.failed_calls == 0 and step.tools_initial == 8


@pytest.mark.parametrize(
    "arguments",
    ["{", "[1]", '"x"', '{"index": NaN}', [0], {"index": "0", "new_text": "x"}]
    + [{"index": index, "new_text": "x"} for index in (True, 1.0, None)]
    + [{"index": 0, "new_text": "x", "colour": "red"}],
)
def test_arguments_are_checked_strictly_and_kept_as_they_came(arguments):
    made = Episode(first_job("A")).turn([("insert_text", arguments)])[0]
    assert made.status == "rejected" and made.result.startswith("Error: bad arguments")
    assert made.arguments == arguments


def test_the_offer_is_logged_when_it_changes():
    episode = Episode(first_job("D"))
    first = offered(episode)
    for tool in ("get_outline", "get_document_context", "get_outline"):
        call(episode, tool)
    assert [turn.tools for turn in episode.turns] == [first, None, list(episode.tools)]
