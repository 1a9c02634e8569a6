"""What the agent did around its writes, and after a call had failed."""

import json

import pandas as pd

from toolstudy.dataset import Dataset
from toolstudy.error_classes import FAILED
from toolstudy.settings.design import Role
from toolstudy.storage.masking import mask, mask_nested

# A closing reply with none of these words is taken to report success. That is rough.
DOUBT = (
    r"(?i)\b(?:not|cannot|unable|fail\w*|sorry|unfortunately|error|lock\w*|nicht|leider)\b|n['’]t\b"
)


def habits(data: Dataset) -> pd.DataFrame:
    """The steps table with five more columns, each missing where the traces cannot show it.

    Of the successful writes, `verified` is the share that a read follows before the next write,
    and `macro_share` and `bulk_share` those made with such tools. `checked` says whether a read
    follows the last write. `false_success` is a failed step that closes with no word of doubt.
    """
    steps, design = data.steps, data.design
    calls = data.calls[~data.calls["status"].isin(FAILED)]
    calls = calls[design.mask(calls, "read") | design.mask(calls, "write")]
    write = design.mask(calls, "write")
    flags: dict[Role, pd.Series] = {
        "read": ~write.groupby(calls["row"]).shift(-1, fill_value=True).astype(bool),
        "macro": design.mask(calls, "macro"),
        "bulk": design.mask(calls, "bulk"),
    }
    declared = {role: flag for role, flag in flags.items() if design.tools.get(role)}
    writes = pd.DataFrame(declared, calls.index, list(flags), float)[write].groupby(calls["row"])
    closed = steps["stop"].eq("done")
    doubt = steps["answer"].astype("string").str.contains(DOUBT)
    return steps.assign(
        verified=writes["read"].mean(),
        checked=writes["read"].last().astype("boolean"),
        macro_share=writes["macro"].mean(),
        bulk_share=writes["bulk"].mean(),
        false_success=~steps["passed"] & closed & ~doubt,
    )


def recovery(calls: pd.DataFrame) -> pd.DataFrame:
    """The failed calls, and what followed once the agent had seen the error.

    `calls_to_success` counts the calls until that tool succeeds, and is missing if it never does.
    `repeated` says whether the tool's next call is the very same; unknown without arguments.
    """

    def next_of(later: pd.DataFrame) -> pd.DataFrame:
        """For each failed call, the first of the `later` calls to its tool in a later turn."""
        keys, kept = ["row", "tool", "turn"], ["call", "arguments"]
        ordered = failed[keys].astype({"turn": int}).sort_values("turn", kind="stable")
        later = later[keys + kept].astype({"turn": int}).sort_values(["turn", "call"])
        found = pd.merge_asof(
            ordered, later, on="turn", by=keys[:2], direction="forward", allow_exact_matches=False
        )
        return found.set_axis(ordered.index)[kept].reindex(failed.index)

    failed = calls[calls["status"].isin(FAILED) & ~calls["outage"]]
    again, success = next_of(calls), next_of(calls[calls["status"] == "ok"])
    same = again["arguments"].astype("string") == failed["arguments"].astype("string")
    return failed.assign(
        calls_to_success=success["call"] - failed["call"],
        recovered=success["call"].notna(),
        repeated=(same & again["call"].notna()).where(failed["arguments"].notna()),
    )


def shorten(text: object, width: int = 70) -> str:
    """Trace text on one line, masked before it is cut to `width` characters."""
    line = "" if pd.isna(text) else " ".join(mask(str(text)).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def request(tool: str, arguments: object) -> str:
    """A call in brief: its tool and its arguments."""
    try:
        named = mask_nested(json.loads(str(arguments))).items()
        given = ", ".join(f"{name}={shorten(repr(value), 30)}" for name, value in named)
    except (ValueError, AttributeError, RecursionError):
        given = shorten(arguments)
    return shorten(f"{tool}({given})", 140)
