"""`toolstudy show`: the trace viewer as one offline page."""

import argparse
from pathlib import Path

from toolstudy import explore
from toolstudy.commands.options import add_data_options, load_selected


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="a trace file, a folder or a dataset folder")
    parser.add_argument(
        "--out", type=Path, default=Path("traces.html"), metavar="FILE", help="default traces.html"
    )
    add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    data = load_selected(args.path, args, text=False)
    held, total = explore.write_page(data, args.out), len(data.steps)
    print(f"wrote {args.out} with {held:,} of {total:,} steps; open it in a browser")
    if held < total:
        print("the rest would make the page too large; narrow it with --workflows or --scenarios")
    return 0
