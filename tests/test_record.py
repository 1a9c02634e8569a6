"""`make record`, in a copy of the project and with a stand-in for llama-server."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import toolstudy

ROOT = Path(__file__).parents[1]
TASKS = tomllib.loads((ROOT / "data/open-model/tasks.toml").read_text("utf-8"))["tasks"]
SERVER = f"""#!{sys.executable}
import json, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        said = {{"role": "assistant", "content": "Done."}}
        body = json.dumps({{"choices": [{{"message": said, "finish_reason": "stop"}}]}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print(json.dumps(request["messages"][-1]["content"]), flush=True)
        self.do_GET()

    def log_message(self, *_):
        pass

print(json.dumps(sys.argv), flush=True)
HTTPServer(("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1])), Handler).serve_forever()
"""


@pytest.fixture
def data(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "lib").symlink_to(ROOT / "lib")
    data = tmp_path / "data/open-model"
    shutil.copytree(ROOT / "data/open-model", data, ignore=shutil.ignore_patterns("*.jsonl", ".*"))
    for folder in (data, data / "sample"):
        (folder / "UNFINISHED").touch()
    (tmp_path / ".model").mkdir()
    (tmp_path / ".model/SmolLM3-3B-Q4_0.gguf").touch()
    (tmp_path / "server").write_text(SERVER)
    (tmp_path / "server").chmod(0o755)
    return data


def record(data, *options):
    """The server's arguments, and the last message of each request."""
    root = data.parents[1]
    command = [sys.executable, root / "scripts/record.py", "--server", root / "server"]
    subprocess.run([*command, "--template", "unused", *options], check=True, capture_output=True)
    flags, *asked = map(json.loads, (root / ".model/server.log").read_text().splitlines())
    return flags, asked


def test_a_part_of_the_recording_leaves_it_unfinished(data):
    flags, asked = record(data, "--workflows", "text")
    assert asked == [task["prompt"] for task in TASKS]
    assert (data / "UNFINISHED").exists()
    # Otherwise the server drafts nothing, and does not say so.
    n, m = (int(flags[flags.index(f"--spec-ngram-simple-size-{size}") + 1]) for size in "nm")
    assert m >= n


def test_the_sample_is_every_third_task_with_warm_prompts_and_no_drafts(data):
    flags, asked = record(data, "--sample")
    assert "--spec-type" not in flags
    assert asked[:3] == [TASKS[1]["prompt"]] * 3
    ran = toolstudy.load(data / "sample").steps.groupby("workflow")["task"].agg(list)
    chosen = [task["name"] for task in TASKS[::3]]
    assert ran.to_dict() == dict.fromkeys(["text", "index", "both"], chosen)
    assert list(data.rglob("UNFINISHED")) == [data / "UNFINISHED"]
    assert not (data / "traces.jsonl").exists()
