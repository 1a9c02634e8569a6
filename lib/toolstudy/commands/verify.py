"""`toolstudy verify`: recompute every number, and compare it with the stored one."""

import argparse
from collections import Counter
from pathlib import Path

from toolstudy.pipeline import plan
from toolstudy.pipeline.manifest import Parameters
from toolstudy.pipeline.verify import verify

_LINES_PER_FILE = 10


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, metavar="PATH", help="the traces, unless they are the bundled ones")
    add("--out", type=Path, metavar="DIR", help="the results to check (default: as in reproduce)")
    add("--notebooks", type=Path, metavar="DIR", help="your edited copies of the notebooks")


def run(args: argparse.Namespace) -> int:
    out = args.out or plan.default_out(args.data, Parameters())
    differences, count = verify(out, args.data, args.notebooks)
    if not differences:
        print(f"All {count:,} numbers in {out} follow from the raw data, and no file was edited.")
        return 0
    seen: Counter[str] = Counter()
    for line in differences:
        file = line.split(", ")[0]
        seen[file] += 1
        if seen[file] <= _LINES_PER_FILE:
            print(line)
        elif seen[file] == _LINES_PER_FILE + 1:
            print(f"{file}, and more")
    print(f"{out} is not what the raw data give. Differences: {len(differences):,}.")
    return 1
