"""`toolstudy reproduce`: from raw traces to figures, tables and a report."""

import argparse
import signal
import sys
from pathlib import Path

from toolstudy.commands.options import add_data_options
from toolstudy.pipeline import notebooks, output, plan
from toolstudy.pipeline.manifest import Parameters
from toolstudy.pipeline.reproduce import Outcome, reproduce
from toolstudy.problems import InputError
from toolstudy.settings.style import style_settings

_NAMED = 12


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, metavar="PATH", help="your traces (default: the bundled data)")
    add("--out", type=Path, metavar="DIR", help="default: figures, or figures-NAME for other data")
    add("--only", metavar="ff2,ff3", help=f"some of yours, or of: {', '.join(notebooks.CHAPTERS)}")
    add_data_options(parser)
    add("--seed", default="0", metavar="N", help="of every random draw (default: 0)")
    add("--notebooks", type=Path, metavar="DIR", help="your own chapters and edited copies")
    add("--style", type=Path, metavar="FILE", help="a TOML file with a [style]: language and look")
    add("--force", action="store_true", help="run the notebooks even if nothing has changed")
    add("--viewer", action="store_true", help="with --data: also write traces.html, with all text")


def run(args: argparse.Namespace) -> int:
    # A polite kill then cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not args.seed.isdecimal():
        raise InputError(f"--seed is {args.seed!r}; give a whole number, 0 or more")
    given = Parameters(
        model=args.model,
        workflows=args.workflows,
        scenarios=args.scenarios,
        seed=int(args.seed),
        mapping=args.mapping,
        skip_bad=args.skip_bad,
        style=args.style and style_settings(args.style),
    )
    if [] in (args.workflows, args.scenarios):
        raise InputError("--workflows and --scenarios need at least one name")
    only = None if args.only is None else [name.strip() for name in args.only.split(",")]
    jobs, wanted = plan.select(args.data, given, args.notebooks, only)
    asked = [job for job in wanted if not job.absent()]
    for name in only or []:
        if name not in [job.chapter for job in asked]:
            reason = next(job.absent() for job in reversed(wanted) if job.chapter == name)
            raise InputError(f"cannot make {name}: {reason}")
    for reason in dict.fromkeys(filter(None, (job.absent() for job in wanted))):
        left_out = ", ".join(job.folder for job in wanted if job.absent() == reason)
        print(f"leaving out {left_out}: {reason}", file=sys.stderr)
    if not asked:
        raise InputError("no chapter can be made; give --data the path of your traces")

    out = args.out or plan.default_out(args.data, given, args.style)
    jobs = [job for job in jobs if not job.absent()]
    outcome = reproduce(jobs, asked, out, force=args.force, viewer=args.viewer)
    if "models" in (only or []) and not outcome.new.models:
        print(f"leaving out models: {plan.ONE_MODEL}", file=sys.stderr)
    _tell(outcome)
    if args.data and not any(name.endswith("traces.html") for name in outcome.new.files):
        print("Add --viewer for traces.html, which holds the whole text of your traces.")
    print(f"The report is {out / 'report.html'}")
    return 0


def _tell(outcome: Outcome) -> None:
    ran, old, new, changed = outcome
    removed = sorted(old.files.keys() - new.files.keys())
    if ran:
        print(f"Ran {', '.join(ran)}.")
    else:
        print("No notebook had to run: this machine has computed these results before.")
    if dropped := [folder for folder in old.chapters if folder not in new.chapters]:
        print(f"Left out, as these inputs do not give them: {', '.join(dropped)}.")
    if old.files and old.format < new.format:
        print(f"The earlier version's files that this run does not give are in {output.EARLIER}/.")
    elif old.files and (changed or removed):
        print("The result differs from the stored one.")
        for what, names in (("Written", changed), ("Removed", removed)):
            if names:
                more = f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else ""
                print(f"{what}: {', '.join(names[:_NAMED])}{more}.")
    elif old.files and ran:
        print("The result agrees with the stored one, and every output keeps its bytes.")
