import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.rig import first_job, writes

import toolrig.play
import toolrig.store
import toolrig.tickets
from toolrig.cli import main
from toolrig.store import Store


@pytest.fixture
def rig(capsysbinary):
    def run(*argv, code=0):
        assert main([str(argument) for argument in argv]) == code
        captured = capsysbinary.readouterr()
        return (captured.err if code == 2 else captured.out).decode()

    return run


@pytest.fixture
def deal(rig, tmp_path):
    def run(workflows, scenarios):
        choice = "--workflows", workflows, "--scenarios", scenarios, "--origin", "scripted"
        return rig("deal", "--model", "script", *choice, "--out", tmp_path).splitlines()

    return run


def test_a_ticket_is_played_to_its_end_and_replays(rig, deal, tmp_path):
    ticket = deal("P", "12")[0]
    shown = rig("play", ticket, "start")
    assert first_job("P").task.start(1, ["primitives"]).prompt in shown
    for tool, arguments in writes(first_job("P")):
        shown += rig("play", ticket, "call", tool, json.dumps(arguments))
    for _ in range(4):
        shown += rig("play", ticket, "done", "-- all done")
    assert "finished" in shown
    assert not any(secret in shown.lower() for secret in ("<p", "workflow", "passed"))

    steps = Store(tmp_path).steps()
    assert [step.final_html == step.reference_html for step in steps] == [True, False, False]
    assert (steps[0].answer, steps[0].token_source) == ("-- all done", "estimated")
    sizes = [turn.prompt_tokens for turn in steps[0].turns]
    assert sizes == sorted(set(sizes))
    assert rig("replay", tmp_path) == "3 steps replayed, 0 differ.\n"
    assert ticket not in deal("P", "12")

    traces = tmp_path / "traces.jsonl"
    traces.write_text(traces.read_text().replace('"new_text":"', '"new_text":"x', 1))
    assert "line 1" in (report := rig("replay", tmp_path, code=1)) and "final_html" in report


def test_tickets_come_block_by_block_and_open_ones_are_given_again(deal):
    tickets = deal("A,D,P", "10")
    assert deal("A,D,P", "10") == tickets and len(set(tickets)) == 15
    headers = [json.loads(Path(ticket).read_text()) for ticket in tickets]
    assert [header["block"] for header in headers] == sorted(h["block"] for h in headers)
    assert len({tuple(h["workflow"] for h in headers[at : at + 3]) for at in (0, 3, 6, 9, 12)}) > 1


def test_the_offer_is_shown_again_when_it_changes(rig, deal):
    ticket = deal("D", "12")[0]
    assert "insert_text" not in rig("play", ticket, "start")
    assert "Tools on offer" not in rig("play", ticket, "call", "get_outline")
    assert "insert_text: " in rig("play", ticket, "call", "get_document_context")


def test_long_output_is_paged_and_paging_is_no_call(rig, deal, tmp_path):
    ticket = deal("B", "10")[0]
    pages = [rig("play", ticket, "start")]
    while "More follows" in pages[-1]:
        pages.append(rig("play", ticket, "more"))
    assert len(pages) > 1 and max(map(len, pages)) <= 20_000
    assert "".join(pages).count('{"type":"object"') == 83
    rig("play", ticket, "done")
    assert len(Store(tmp_path).steps()[0].turns) == 1


def test_history_counts_within_a_task_even_after_an_outage(rig, deal, tmp_path):
    ticket = deal("P", "13")[0]
    rig("play", ticket, "start")
    rig("play", ticket, "done", "marker " * 1000)
    rig("abandon", ticket, "--why", "the player died")
    again = deal("P", "13")[0]
    assert again != ticket
    assert "marker" in rig("play", again, "start") + rig("play", again, "more")
    rig("play", again, "done")
    steps = Store(tmp_path).steps()
    assert [(step.step, step.stop) for step in steps] == [(1, "done"), (2, "outage"), (2, "done")]
    assert steps[2].turns[0].prompt_tokens > steps[0].turns[0].prompt_tokens + 1500


def test_a_breach_turns_the_players_steps_into_outages(rig, deal, tmp_path):
    first, second = deal("A", "10")[:2]
    for ticket, move in itertools.product((first, second), ("start", "done", "done")):
        rig("play", ticket, move)
    rig("abandon", first, "--why", "read a file", "--breach")
    assert [step.stop for step in Store(tmp_path).steps()] == ["outage"] * 2 + ["done"] * 2
    assert len(deal("A", "10")) == 4


def test_an_abort_ends_the_step(rig, deal, tmp_path):
    ticket = deal("A", "10")[0]
    rig("play", ticket, "start")
    assert "Next request" in rig("play", ticket, "call", "abort_task", '{"reason": "no"}')
    assert [step.stop for step in Store(tmp_path).steps()] == ["aborted"]


@pytest.mark.parametrize("moment", range(5))
def test_a_kill_at_any_write_loses_no_step_and_repeats_none(rig, deal, tmp_path, moment):
    ticket = deal("A", "12")[0]
    rig("play", ticket, "start")
    writes_so_far = itertools.count()

    def mortal(write):
        def wrapper(*arguments):
            if next(writes_so_far) == moment:
                raise KeyboardInterrupt
            return write(*arguments)

        return wrapper

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(toolrig.tickets, "write_atomically", mortal(toolrig.store.write_atomically))
        patch.setattr(Store, "append", mortal(Store.append))
        patch.setattr(toolrig.play.Play, "_reply", mortal(toolrig.play.Play._reply))
        rig("play", ticket, "done", "first", code=130)
    assert "Request" in rig("play", ticket, "done", "first").title()
    rig("play", ticket, "done", "second")
    rig("play", ticket, "done", "third")
    assert [step.answer for step in Store(tmp_path).steps()] == ["first", "second", "third"]


def test_a_torn_last_line_is_set_aside(tmp_path):
    (tmp_path / "traces.jsonl").write_bytes(b'{"task":"a"}\n{"task":"\xc3')
    assert [step.task for step in Store(tmp_path).steps()] == ["a"]
    assert (tmp_path / ".torn").read_bytes() == b'{"task":"\xc3\n'


def test_eight_tickets_are_played_at_once(deal, tmp_path):
    def play(ticket):
        for move in (["start"], ["call", "get_outline"], ["done"], ["done"]):
            command = [sys.executable, "-m", "toolrig", "play", ticket, *move]
            subprocess.run(command, check=True, capture_output=True)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(play, deal("A,C,E,V", "10")[:8]))
    assert len(Store(tmp_path).steps()) == len(Store(tmp_path).finished()) == 16


def test_play_imports_no_analysis_stack(deal):
    command = [sys.executable, "-X", "importtime", "-m", "toolrig", "play", deal("B", "10")[0]]
    imports = subprocess.run([*command, "start"], check=True, capture_output=True, text=True).stderr
    assert "toolrig.loop" in imports
    assert not any(name in imports for name in ("pandas", "numpy", "openai", "selectolax"))


def test_mistakes_get_one_message(rig, tmp_path):
    choice = "deal", "--model", "m", "--out", tmp_path / "out", "--workflows"
    assert "no workflow 'Z'" in rig(*choice, "Z", code=2)
    assert "no scenario '14'" in rig(*choice, "A", "--scenarios", "14", code=2)
    assert "one world" in rig(*choice, "A,free", code=2)
    assert not (tmp_path / "out").exists()
    assert "not a ticket" in rig("play", tmp_path / "none", "start", code=2)
    assert "no steps" in rig("replay", tmp_path, code=2)
    (tmp_path / "t.jsonl").write_text("{nope\n")
    assert "t.jsonl, line 1" in rig("replay", tmp_path, code=2)
