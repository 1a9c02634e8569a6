"""Short ways to open a document in the editor and to look at it."""

from toolrig.editor import markup
from toolrig.editor.dispatch import Editor
from toolrig.editor.document import AREAS
from toolrig.editor.render import html

MACROS = ("primitives", "composite", "bulk")
SPLIT = (*MACROS, "split", "large_enums")


def editor(body, toolsets=MACROS, **others):
    texts = {"body": body, **others}
    return Editor({name: markup.parse(texts.get(name, "")) for name in AREAS}, toolsets)


def flat(page):
    """HTML on one line, without the body's wrapper."""
    return page.replace("\n", "").replace("<main>", "").replace("</main>", "")


def after(body, *calls, toolsets=MACROS):
    state = editor(body, toolsets)
    for call in calls:
        state.execute(*call)
    return flat(html(state.document))


def call(tool, start=None, end=None, **arguments):
    if end is not None:
        return tool, {"start_index": start, "end_index": end, **arguments}
    return tool, arguments if start is None else {"index": start, **arguments}
