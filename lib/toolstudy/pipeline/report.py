"""report.html: the notebooks' prose and results, in order and without code, on one offline page.

No HTML from a notebook reaches the page. Results arrive as plain cells and sentences, the
template escapes them, and the page's content security policy allows no script and no request.
"""

import base64
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.token import Token
from nbformat import NotebookNode

from toolstudy.pipeline.manifest import Manifest, Recipe

OUTLINE = "chapter.json"
Block = dict[str, Any]

_HERE = Path(__file__).parent
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


def outline(notebook: NotebookNode) -> Iterator[Block]:
    """The blocks of an executed notebook: its prose, its `Chapter` results, other text, images."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield {"kind": "prose", "text": cell.source}
        printed = "".join(o.text for o in cell.get("outputs", []) if o.get("name") == "stdout")
        if printed:
            yield {"kind": "printed", "text": printed}
        for output in cell.get("outputs", []):
            content = output.get("data", {})
            if "toolstudy" in output.get("metadata", {}):
                if output.metadata.toolstudy.kind != "caption":  # the figure's block has it
                    yield output.metadata.toolstudy
            elif "image/png" in content:
                yield {"kind": "image", "png": content["image/png"].strip()}
            elif "text/markdown" in content:
                yield {"kind": "result", "text": content["text/markdown"]}
            elif "text/plain" in content:
                yield {"kind": "printed", "text": content["text/plain"]}


def viewer_page(recipe: Recipe) -> str:
    """The name of the trace viewer that a chapter's tasks link to."""
    second = recipe.bundled and recipe.dataset != "replication"
    return f"traces-{recipe.dataset}.html" if second else "traces.html"


def render(folder: Path, manifest: Manifest) -> str:
    """The page for the chapters that lie in `folder`."""
    chapters = []
    for name, recipe in manifest.chapters.items():
        blocks = json.loads((folder / name / OUTLINE).read_bytes())
        headings: list[dict[str, str]] = []
        for block in blocks:
            if block["kind"] in ("prose", "result", "missing", "note"):
                block["html"] = _markdown(block, name, headings)
            elif block["kind"] == "figure":
                png = (folder / name / f"{block['name']}.png").read_bytes()
                block["png"] = base64.b64encode(png).decode()
        titles = [heading["text"] for heading in headings if heading["tag"] == "h2"]
        chapters.append(
            {
                "name": name,
                "title": titles[0] if titles else name,
                "sections": [heading for heading in headings if heading["tag"] == "h3"],
                "blocks": blocks,
                "recipe": recipe,
                "viewer": viewer_page(recipe),
            }
        )
    style = (_HERE / "report.css").read_text(encoding="utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string((_HERE / "report.html").read_text(encoding="utf-8")).render(
        chapters=chapters,
        manifest=manifest,
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )


def _markdown(block: Block, chapter: str, headings: list[dict[str, str]]) -> str:
    """HTML for a block. Its headings move one level down, and are added to `headings`."""
    tokens = _MARKDOWN.parse(block["text"])
    for index, token in enumerate(tokens):
        token.attrs.pop("style", None)  # a table's alignment, which the policy would refuse
        if token.children:
            token.children = list(_inert(token.children, authored=block["kind"] == "prose"))
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        if token.type == "heading_open":
            anchor = token.attrs["id"] = f"{chapter}-{len(headings) + 1}"
            text = "".join(child.content for child in tokens[index + 1].children or [])
            headings.append({"tag": token.tag, "id": anchor, "text": text})
    return str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _inert(tokens: list[Token], *, authored: bool) -> Iterator[Token]:
    """Images become their description. Only the notebook's own prose keeps its web links."""
    linked = False
    for token in tokens:
        if token.type == "link_open":
            linked = authored and str(token.attrs["href"]).startswith("https://")
        if token.type == "image":
            yield Token("text", "", 0, content=token.content)
        elif linked or token.type not in ("link_open", "link_close"):
            yield token
