"""The options of every command that reads traces."""

import argparse
from pathlib import Path

# The package imports pandas only on first use, which keeps an idle `reproduce` quick.
import toolstudy


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """Add `model`, `workflows` and `scenarios` (lists), `mapping` (a dict) and `skip_bad`."""
    parser.add_argument("--model", help="keep one model")
    for name, example in (("workflows", "A,B"), ("scenarios", "10,11")):
        parser.add_argument(
            f"--{name}", type=_labels, action="extend", metavar=example, help=f"keep these {name}"
        )
    parser.add_argument(
        "--map",
        dest="mapping",
        action=_AddMapping,
        metavar="FIELD=SOURCE",
        help="read a field from a column or a JSON path (repeatable)",
    )
    parser.add_argument(
        "--skip-bad", action="store_true", help="skip unreadable records and list them"
    )


def load_selected(
    path: str | Path, args: argparse.Namespace, text: bool = True
) -> "toolstudy.Dataset":
    data = toolstudy.load(
        path, mapping=args.mapping, skip_bad=args.skip_bad, text=text, progress=True
    )
    return data.select(args.model, args.workflows, args.scenarios)


def _labels(text: str) -> list[str]:
    return [label.strip() for label in text.split(",") if label.strip()]


class _AddMapping(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: object, *_: object
    ) -> None:
        field, _equals, source = (part.strip() for part in str(value).partition("="))
        if not field or not source:
            parser.error(f"--map takes FIELD=SOURCE, such as task=task_id, not {value!r}")
        args.mapping = (args.mapping or {}) | {field: source}
