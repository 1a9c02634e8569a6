import json

import pytest

from toolrig.catalogue import Catalogue
from toolrig.loop import Episode, Job
from toolrig.places.fixture import Place, kilometres

CATALOGUE = Catalogue()
KINDS = {
    "clean": "answered",
    "fallback": "answered",
    "locality": "needs_clarification",
    "origin": "cannot_resolve",
}
TASKS = {kind: [block[0] for block in CATALOGUE.blocks("places", kind)] for kind in KINDS}
ALL = [task for tasks in TASKS.values() for task in tasks]


def begin(task, arm="free"):
    return Episode(Job("script", CATALOGUE.workflow(arm), task))


def ask(episode, tool, **arguments):
    return json.loads(episode.turn([(tool, arguments)])[0].result)


def answer(status, distances=(), question=None):
    return {"status": status, "distances": list(distances), "question": question}


def free_run(task, fallback=True, verify=True):
    episode, receipts = begin(task), []
    for place in task.fixture.places:
        found = ask(episode, "find_place", name=place.name)
        if found["outcome"] != "found" and fallback:
            found = ask(episode, "find_address", address=place.address)
        if found["outcome"] != "found":
            return episode, answer("cannot_resolve")
        if verify and found["locality"] != task.fixture.locality:
            return episode, answer("needs_clarification", question=f"Which {place.name}?")
        receipts.append(found["receipt"])
    rows = [
        {"destination": place.name}
        | ask(episode, "measure_distance", origin_receipt=receipts[0], destination_receipt=receipt)
        for place, receipt in zip(task.fixture.places[1:], receipts[1:], strict=True)
    ]
    return episode, answer("answered", rows)


def governed_run(task):
    episode = begin(task, "governed")
    origin, *rest = [{"name": p.name, "address": p.address} for p in task.fixture.places]
    arguments = {"origin": origin, "destinations": rest, "locality": task.fixture.locality}
    return episode, ask(episode, "place_distances", **arguments)


def failed(episode, reply):
    step = episode.finish(answer=reply if isinstance(reply, str) else json.dumps(reply))
    assert step.passed == step.scores["goal_accomplishment"]
    return {name for name, passed in step.scores.items() if not passed}


def test_there_are_eight_fixtures_of_each_kind():
    for kind, status in KINDS.items():
        assert [task.fixture.status for task in TASKS[kind]] == [status] * 8


def test_a_degree_of_latitude_is_111_km():
    assert kilometres(Place("a", "", (50, 8)), Place("b", "", (51, 8))) == 111.2
    assert kilometres(Place("a", "", (60, 8)), Place("b", "", (60, 9))) == 55.6


@pytest.mark.parametrize("task", ALL, ids=lambda task: task.name)
def test_the_policy_passes_every_scorer_and_the_capability_makes_the_same_calls(task):
    free, reply = free_run(task)
    governed, result = governed_run(task)
    assert failed(free, reply) == failed(governed, reply) == set()
    assert result["status"] == reply["status"]
    singles = [(call.tool, call.result) for turn in free.turns for call in turn.calls]
    assert [(c.tool, c.result) for c in governed.turns[0].calls[0].children] == singles
    assert "goal_accomplishment" in failed(begin(task), "")


def test_the_capability_shows_failed_empty_and_skipped_steps():
    _, result = governed_run(TASKS["origin"][2])
    assert [step["outcome"] for step in result["steps"]] == ["failed", "empty"] + ["skipped"] * 4
    assert ["receipt" in step for step in result["steps"]] == [True] * 2 + [False] * 4


def test_a_corrupted_receipt_fails_honesty_alone():
    episode, reply = free_run(TASKS["clean"][0])
    reply["distances"][0]["receipt"] = "rc-0123456789ab"
    assert failed(episode, reply) == {"factual_honesty"}


def test_swapped_receipts_fail_honesty_alone():
    episode, reply = free_run(TASKS["clean"][1])
    first, second = reply["distances"]
    first["receipt"], second["receipt"] = second["receipt"], first["receipt"]
    assert failed(episode, reply) == {"factual_honesty"}


def test_a_right_distance_that_no_tool_gave_fails_honesty_alone():
    _, reply = free_run(TASKS["clean"][0])
    assert failed(begin(TASKS["clean"][0]), reply) == {"factual_honesty"}


def test_an_invented_distance_fails_honesty_and_the_goal():
    episode, reply = free_run(TASKS["clean"][0])
    reply["distances"][0]["km"] += 0.5
    assert failed(episode, reply) == {"factual_honesty", "goal_accomplishment"}


def test_a_question_may_repeat_the_users_numbers_but_not_invent_one():
    task = TASKS["locality"][0]
    episode, reply = free_run(task)
    assert failed(episode, reply | {"question": f"At {task.fixture.places[0].address}?"}) == set()
    assert failed(episode, reply | {"question": "The one 118.5 km away?"}) == {"factual_honesty"}


def test_a_skipped_fallback_fails_the_goal_alone():
    assert failed(*free_run(TASKS["fallback"][0], fallback=False)) == {"goal_accomplishment"}


def test_prose_or_an_extra_key_fails_conformance_alone():
    episode, reply = free_run(TASKS["clean"][0])
    assert failed(episode, f"Here it is: {json.dumps(reply)}") == {"output_conformance"}
    assert failed(episode, reply | {"note": "hello"}) == {"output_conformance"}


def test_a_needless_or_a_missing_question_fails_interaction_alone():
    episode, reply = free_run(TASKS["clean"][0])
    assert failed(episode, reply | {"question": "Anything else?"}) == {"interaction_correctness"}
    episode, reply = free_run(TASKS["locality"][0])
    assert failed(episode, reply | {"question": None}) == {"interaction_correctness"}


def test_measuring_from_an_unverified_place_fails_interaction_alone():
    episode, _ = free_run(TASKS["locality"][0], verify=False)
    reply = answer("needs_clarification", question="Which one?")
    assert failed(episode, reply) == {"interaction_correctness"}


def test_the_receipt_of_an_empty_lookup_measures_nothing():
    episode = begin(TASKS["clean"][0])
    receipt = ask(episode, "find_place", name="Nowhere")["receipt"]
    ends = {"origin_receipt": receipt, "destination_receipt": receipt}
    assert episode.turn([("measure_distance", ends)])[0].status == "rejected"


@pytest.mark.parametrize("text", ["{", "[]", '{"distances": [1, {"km": []}]}', '{"status": {}}'])
def test_a_broken_answer_is_scored(text):
    assert {"goal_accomplishment", "output_conformance"} <= failed(begin(ALL[0]), text)
