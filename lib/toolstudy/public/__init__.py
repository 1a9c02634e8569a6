"""Public datasets. The project ships their dataset.toml, not their data."""

from pathlib import Path
from typing import NamedTuple

_GITHUB = "https://raw.githubusercontent.com"


class Public(NamedTuple):
    """A dataset of one file. `folder` is its repository at a pinned commit, if it has one."""

    folder: str | None
    file: str
    sha256: str
    licence_sha256: str | None = None


DATASETS = {
    "tau-bench": Public(
        f"{_GITHUB}/sierra-research/tau-bench/59a200c6d575d595120f1cb70fea53cef0632f6b",
        "historical_trajectories/gpt-4o-airline.json",
        "e9e6c0297660c537f83d4fd9c476ce7a9a86ecd2784874b7bfc13be598e37bfa",
        "243d23d45b80122b5ac575586ccef352fdc9c45e6d7d2605449aca8a17478b42",
    ),
    "axi": Public(
        f"{_GITHUB}/kunchenguid/axi/29cb5f14caa7fd5d16a75119ae0fd8aeed08b6dd",
        "bench-github/published-results/report.csv",
        "330de818ca303041549215f6f4aad701f370d74079ece11e2c474ff9ae789cf7",
        "945016bd37e1ba7211622ef60ee1d23ab727896ba7710edd21e8fbe983863969",
    ),
    # A table derived from WorkBench's runs, so there is nothing to download.
    "workbench": Public(
        None,
        "gpt-4-verdicts.csv",
        "5f19d56446551c7955181848711ffe78eabcb464ec64215573035c2be68cd48f",
    ),
}


def config_path(name: str) -> Path:
    """The shipped dataset.toml of a public dataset."""
    return Path(__file__).parent / name / "dataset.toml"


def recognise(checksums: list[str]) -> Path | None:
    """The shipped dataset.toml for data files that are, byte for byte, a public dataset."""
    names = [name for name, dataset in DATASETS.items() if checksums == [dataset.sha256]]
    return config_path(names[0]) if names else None
