"""Serve the open model on loopback, record what data/open-model lacks, and stop the server."""

import argparse
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import local_model

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "data" / "open-model"
# Without chat parsing no grammar forces valid calls, which would hide the errors being counted.
# One slot, and a cache that holds the first prompt of every arm.
SERVING = "--offline --no-ui -np 1 -c 16384 --jinja --skip-chat-parsing --cache-ram 8000"
# On a CPU, flash attention is three times as slow on the short additions that a turn makes.
SPEED = "-fa off -ub 96"
# Text that repeats the step's history, or else an earlier step, is drafted from it and checked in
# one batch. ngram-simple silently drafts nothing if its m is below its n.
DRAFTS = (
    "--spec-type ngram-simple,ngram-mod"
    " --spec-ngram-simple-size-n 15 --spec-ngram-simple-size-m 15"
    " --spec-ngram-mod-n-match 6 --spec-ngram-mod-n-min 2 --spec-ngram-mod-n-max 4"
)
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
PLAYING = "--parallel 1 --temperature 0 --max-turns 14 --max-output-tokens 320 --timeout 3600"
SAMPLED_ARMS = ["text", "index", "both"]  # those of FF4, which asks for times


def options() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to toolrig run.")
    add = parser.add_argument
    add("--server", type=Path, help="your own llama-server (default: build one)")
    add("--gguf", type=Path, help="your own model; its steps carry the file's name")
    add("--template", type=Path, help="a chat template (default with --gguf: the model's own)")
    add("--threads", type=int, default=os.cpu_count(), help="leave out the cores that are busy")
    add("--tasks", type=Path, default=DATA / "tasks.toml")
    add("--out", type=Path, help="default: data/open-model, or with --gguf runs/ITS-NAME")
    add("--sample", action="store_true", help="on an idle machine: every third task again, timed")
    return parser.parse_known_args()


@contextmanager
def serving(server: Path, flags: list[object]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [server, "--host", "127.0.0.1", "--port", port, *flags]
    log = local_model.HOME / "server.log"
    log.parent.mkdir(exist_ok=True)
    with (
        log.open("wb") as output,
        subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=os.environ | HUGE_PAGES
        ) as process,
    ):
        try:
            while not ready(port):
                if process.poll() is not None:
                    sys.exit(f"{server} stopped; see {log}. Built on another machine? Delete it.")
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def ready(port: int) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False


def record(args: argparse.Namespace, others: list[str]) -> int:
    server = args.server or local_model.program("llama-server")
    model = args.gguf or local_model.weights()
    template = args.template or (None if args.gguf else local_model.template())
    flags = ["-m", model, "-t", args.threads, *SERVING.split(), *SPEED.split()]
    # Drafts would make an arm quicker for the arms that ran before it.
    flags += [] if args.sample else DRAFTS.split()
    flags += ["--chat-template-file", template] if template else []
    out = args.out or (ROOT / "runs" / model.stem if args.gguf else DATA)
    arms = list(tomllib.loads((DATA / "workflows.toml").read_text("utf-8"))["workflows"])
    text = args.tasks.read_text("utf-8-sig")
    with tempfile.TemporaryDirectory() as scratch, serving(server, flags) as url:
        # The recording takes hours. Edits to the checkout must not reach it meanwhile.
        frozen = shutil.copytree(ROOT / "lib", Path(scratch, "lib"))

        def play(arms: list[str], tasks: str, out: Path) -> int:
            (chosen := Path(scratch, "tasks.toml")).write_text(tasks, "utf-8")
            command: list[str | Path] = [sys.executable, "-m", "toolrig", "run"]
            command += ["--agent", "openai", "--base-url", url]
            command += ["--model", model.stem, "--out", out, *PLAYING.split()]
            command += ["--workflow-file", DATA / "workflows.toml", "--workflows", ",".join(arms)]
            command += ["--tasks", chosen, "--scenarios", tomllib.loads(text)["scenario"], *others]
            return subprocess.call(command, env=os.environ | {"PYTHONPATH": str(frozen)})

        if not args.sample:
            return play(arms, text, out)
        head, *tasks = re.split(r"(?m)^(?=\[\[tasks\]\])", text)
        # A task outside the sample comes first, so that no timed step pays for a cold prompt.
        cold = play(SAMPLED_ARMS, head + tasks[1], Path(scratch, "discarded"))
        return cold or play(SAMPLED_ARMS, head + "".join(tasks[::3]), out / "sample")


def main() -> int:
    args, others = options()
    # So that a plain `kill` stops the server too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = record(args, others)
    if status == 0 and args.tasks == DATA / "tasks.toml" and not (args.gguf or args.out or others):
        (DATA / ("sample" if args.sample else "") / "UNFINISHED").unlink(missing_ok=True)
        print("The recording is finished. `make figures notebooks` now includes it.")
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)
