"""The eleven format types and their values."""

import re

from toolrig.world import Rejected

# Each plain value, with the near-synonyms that the tool set "large_enums" adds beside it.
VALUES: dict[str, dict[str, str]] = {
    "color": {
        "black": "ink onyx jet",
        "gray": "slate silver charcoal",
        "red": "crimson scarlet ruby",
        "orange": "tangerine coral rust",
        "yellow": "gold amber lemon",
        "green": "emerald lime olive",
        "blue": "navy azure cobalt",
        "purple": "violet plum lavender",
    },
    "highlight": {
        "yellow": "gold amber lemon",
        "green": "mint lime emerald",
        "blue": "sky azure cyan",
        "pink": "rose salmon magenta",
        "orange": "peach apricot tangerine",
        "gray": "silver ash slate",
    },
    "size": {
        "tiny": "x_small micro",
        "small": "smaller compact",
        "normal": "medium regular",
        "large": "larger big",
        "huge": "x_large giant",
    },
    "font": {
        "inter": "inter_tight inter_display",
        "playfair_display": "playfair playfair_display_sc",
        "roboto_mono": "roboto roboto_slab",
        "lora": "lora_text lora_display",
        "open_sans": "open_sans_condensed noto_sans",
        "merriweather": "merriweather_sans merriweather_light",
    },
    "indent": {"0": "flush outdent", "1": "0.5 1.5", "2": "2.5 double", "3": "3.5 deep"},
    "align": {
        "left": "start flush_left",
        "center": "middle centered_block",
        "right": "end flush_right",
        "justify": "full distributed",
    },
    "script": {"sub": "lowered inferior", "super": "raised superior"},
    "decoration": {
        "underline": "double_underline dotted_underline",
        "strikethrough": "double_strikethrough crossed_out",
    },
    "letterspacing": {
        "tight": "tighter condensed",
        "normal": "regular standard",
        "wide": "wider expanded",
    },
    "linespacing": {
        "single": "compact standard",
        "one_and_half": "relaxed comfortable",
        "double": "loose spacious",
    },
}
TYPES = (*VALUES, "link")
PARAGRAPH_TYPES = frozenset({"indent", "align", "linespacing"})
# Text without a format looks like this, so setting one of these values removes the format.
DEFAULTS = {
    "color": "black",
    "size": "normal",
    "indent": "0",
    "align": "left",
    "letterspacing": "normal",
    "linespacing": "single",
    "style": "normal",
}
EMPHASES = ("bold", "italic", "bold_italic", "none")
LISTS = ("bullet", "numbered")
# The position of a style up to heading3 is its heading level.
STYLES = ("normal", "heading1", "heading2", "heading3", *LISTS)

_URL = re.compile(r"(https?://|mailto:)\S+")


def values(kind: str, large: bool, plain: tuple[str, ...] = ()) -> list[str]:
    """The values of a type (or only those in `plain`), with their near-synonyms if `large`.

    Large lists are sorted, so that the order does not give away which values are the plain ones.
    """
    chosen = list(plain or VALUES[kind])
    if not large:
        return chosen
    return sorted(chosen + [word for value in chosen for word in VALUES[kind][value].split()])


def describe(large: bool) -> str:
    """All the allowed values, for the description of a `format_value` argument."""
    listed = "; ".join(f"{kind}: {', '.join(values(kind, large))}" for kind in VALUES)
    return f'{listed}; link: a URL. "none" removes the format.'


def check(kind: str, value: str, large: bool) -> None:
    """Reject a value that the type does not have."""
    if value == "none":
        return
    if kind == "link":
        if not _URL.fullmatch(value):
            raise Rejected(
                f"invalid value: {value!r} is not a link; allowed: a URL without spaces that "
                "starts with http://, https:// or mailto:, or none"
            )
        return
    allowed = list(EMPHASES) if kind == "emphasis" else [*values(kind, large), "none"]
    if value not in allowed:
        raise Rejected(f"invalid value: {value!r} for {kind}; allowed: {', '.join(allowed)}")
