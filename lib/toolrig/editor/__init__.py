"""The document editor: a world of text with formatting, the tools that edit it, and its tasks."""

from pathlib import Path

from toolrig.editor.dispatch import tools
from toolrig.editor.tasks import read_scenario

__all__ = ["SCENARIOS", "SYSTEM", "read_scenario", "tools"]

SCENARIOS = Path(__file__).parent / "scenarios"

SYSTEM = """\
You edit a document with tools. Make the changes that the user asks for, and no others.
The document has a body, a header and a footer, each with its own text and indices. Indices count \
Unicode code points from 0. A range includes its start and excludes its end.
One "\\n" separates paragraphs. A table row is a paragraph with "\\t" between its cells, and a \
page break is a paragraph that holds only "\\f". Styles, list markers and formatting are kept \
apart from the text and take up no indices. Text is taken literally, not as Markdown or HTML.
Inserted text takes the formats that the characters on both sides of it share. Replacing text \
takes the formats that all the replaced characters share. A paragraph made by inserting "\\n" at \
the start or end of another is normal text, unless it continues a list or a table."""
