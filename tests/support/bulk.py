"""Scripted traces and documents in bulk, and the usual stack's way with them, for benchmarks."""

import json
import random
import subprocess
import sys

WORDS = "the plan supplier budget review quarter Größe delivery team risk contract and of".split()  # noqa: SIM905
TOOLS = ["find_text", "format_text", "read_range", "insert_text", "get_outline"]


def sentence(rng, words):
    return " ".join(rng.choices(WORDS, k=words))


def document(rng, size):
    blocks, length = [], 0
    while length < size:
        blocks.append(
            f'<p class="body text" id="p{rng.randrange(10**6)}">{sentence(rng, 12)} '
            f"<b>{sentence(rng, 2)}</b> {sentence(rng, 10)}</p>"
        )
        length += len(blocks[-1])
    return "".join(blocks)


def write_traces(folder, steps, files=1):
    """`steps` steps of five turns and ten calls, about 3 KB each. A file is a workflow."""
    rng = random.Random(0)
    bodies = [json.dumps(_step(rng))[1:] for _ in range(997)]
    for workflow in range(files):
        with (folder / f"w{workflow:02}.jsonl").open("w", encoding="utf-8") as file:
            for n in range(steps // files):
                key = {"workflow": f"w{workflow:02}", "task": f"t{n // 4}", "trial": n % 4 + 1}
                file.write(f"{json.dumps(key)[:-1]}, {rng.choice(bodies)}\n")


def _step(rng):
    def call():
        failed = rng.random() < 0.05
        return {
            "tool": rng.choice(TOOLS),
            "arguments": {"start_index": rng.randrange(999), "value": sentence(rng, 3)},
            "result": "Error: bad index: 7" if failed else sentence(rng, 16),
            "status": "rejected" if failed else "ok",
            "seconds": round(rng.random() / 100, 5),
        }

    turns = [
        {
            "prompt_tokens": rng.randrange(500, 9000),
            "output_tokens": rng.randrange(200),
            "seconds": round(rng.random() * 3, 3),
            "calls": [call(), call()],
        }
        for _ in range(5)
    ]
    turns[0]["tools"] = TOOLS
    head = {"model": "script", "scenario": "12", "passed": rng.random() < 0.7, "seconds": 16.0}
    return head | {"prompt": sentence(rng, 20), "turns": turns}


def measured(setup, work, *arguments):
    """CPU seconds and peak growth in MB of `work`, in a fresh process that has run `setup`."""
    script = f"""
import re, sys, time
{setup}
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
before, start = peak(), time.process_time()
{work}
print(time.process_time() - start, peak() - before)
"""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return tuple(map(float, output.split()))
