"""`[style]`: how figures look, and the language of everything that a thesis prints."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import msgspec

from toolstudy.settings.checking import convert, read_toml

LOCALES = files("toolstudy").joinpath("locales")


class Style(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`colours` replace the palette in order; `levels` fixes the colour of a level by its name."""

    language: str = "en"
    colours: list[str] = []
    levels: dict[str, str] = {}
    font: str | None = None
    text_width: Annotated[float, msgspec.Meta(ge=11, le=30)] = 15.0  # centimetres
    stamp: bool = True

    def __post_init__(self) -> None:
        catalogues = [p.name.removesuffix(".po") for p in LOCALES.iterdir() if p.name[-3:] == ".po"]
        if self.language not in (choices := ["en", *sorted(catalogues)]):
            raise ValueError(f"`language` is {self.language!r}; use one of {', '.join(choices)}")
        for key, colours in {"colours": self.colours, "levels": self.levels.values()}.items():
            for colour in colours:
                from matplotlib.colors import is_color_like  # slow, and most styles set no colour

                if not is_color_like(colour):
                    raise ValueError(
                        f'`{key}` holds {colour!r}; use a code such as "#005293" or a CSS name '
                        'such as "navy"'
                    )


def style_settings(path: Path) -> dict[str, Any]:
    """The checked keys of a TOML file: those under `[style]` if it has that table."""
    raw = read_toml(path)
    own = raw.get("style", raw)
    convert(own, Style, str(path), "style")
    return dict(own)


def read_style(path: Path, base: Style | None = None) -> Style:
    """`base`, changed by the keys of a file."""
    return msgspec.structs.replace(base or Style(), **style_settings(path))
