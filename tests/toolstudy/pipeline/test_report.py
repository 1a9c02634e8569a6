"""The report: what stands where, and what never reaches it."""

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell
from selectolax.lexbor import LexborHTMLParser
from support import viewer
from support.tiny import LABEL, Project

ANSWER = """
from matplotlib.figure import Figure
from IPython.display import Image
figure = Figure(figsize=(4, 2))
figure.subplots().bar([0], [passes])
figure.savefig("drawn.png" + str(passes), format="png")
display(Markdown(f"Passes: {passes}."), Image(Path("drawn.png" + str(passes)).read_bytes()))
"""
EVIDENCE = """
html = '<details><table><tr><td><a href="traces.html#task=t&amp;workflows=A">t</a></table>'
about = {"toolstudy": {"kind": "evidence", "name": "contrasts"}}
display({"text/html": html}, raw=True, metadata=about)
"""
FOREIGN = f"""
from IPython.display import HTML
print({LABEL!r}, "password=S3CR1 in /home/S3CR/a")
display(Markdown({LABEL!r} + " token=S3CR2 [web](https://a.example)"))
display(HTML('</div></section><p onclick="x()" style="color:red" title="/home/S3CR">'
             '&quot;secret&quot;: &quot;S3CR3&quot;<img src="https://a.example/i.png">'))
display(HTML("<table><tr>" + "<td>a_long_cell" * 20))
{{"authorization": "S3CR4"}}
"""


def notebook(project):
    project.notebook(
        "ff2",
        new_markdown_cell("## Method\n\nSee [this](https://example.org)."),
        EVIDENCE,
        FOREIGN,
        new_code_cell("print('an aside')", metadata={"tags": ["appendix"]}),
        new_markdown_cell("## Details", metadata={"tags": ["appendix"]}),
        new_code_cell("print('a detail')", metadata={"tags": ["appendix"]}),
        new_code_cell(ANSWER, metadata={"tags": ["answer"]}),
    )


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("report"))
    project.traces(passed=4, folder="data/replication")
    project.traces(passed=1, folder="data/open-model")
    notebook(project)
    project.command("reproduce")
    return project.root / "figures/report.html"


def texts(page, selector):
    return [node.text().strip() for node in page.css(selector)]


def links(page, selector=""):
    return [node.attributes["href"] for node in page.css(f"{selector} a[href]")]


def test_both_answers_come_first_and_details_and_the_other_agents_chapter_last(report):
    page = LexborHTMLParser(report.read_text(encoding="utf-8"))
    assert texts(page, "#answers h2, #answers .question") == ["Title of ff2", "A question?"]
    assert texts(page, "header b") == ["Open model", "Replication"]
    both = ["Open model", "Passes: 1.", "Replication", "Passes: 4."]
    assert texts(page, "#answers :is(.source, .result)") == both
    assert len(page.css("#answers img")) == 1
    assert [node.id for node in page.css("section")] == ["open-model/ff2", "appendix", "provenance"]
    parts = ["Title of ff2", "A question?", "Passes: 1.", "Method"]
    assert texts(page, "[id='open-model/ff2'] > :is(h2, h3, .question, .answer)") == parts
    moved = ["Method", "an aside", "Details", "a detail"]
    assert texts(page, "[id='appendix-open-model/ff2'] :is(h3, pre)") == moved
    assert texts(page, "#appendix #ff2 .answer") == ["Passes: 4."]
    assert "savefig" not in page.html


def test_every_link_has_its_target(report):
    page = LexborHTMLParser(report.read_text(encoding="utf-8"))
    assert links(page, ".evidence") == [
        *("traces-open-model.html#task=t&workflows=A", "open-model/ff2/contrasts.csv"),
        *("traces.html#task=t&workflows=A", "ff2/contrasts.csv"),
    ]
    for link in set(links(page)) - {"https://example.org"}:
        file, _, anchor = link.partition("#")
        assert (report.parent / file).is_file() if file else page.css(f'[id="{anchor}"]')


def test_no_output_brings_markup_a_request_or_a_secret(report):
    page = LexborHTMLParser(report.read_text(encoding="utf-8"))
    assert not page.css("script, [onclick], [style], [title], [src]:not([src^='data:image/png;'])")
    assert f"{LABEL} password=[masked] in [home]/a" in texts(page, "pre")
    for path in report.parent.rglob("*.*"):
        assert b"S3CR" not in path.read_bytes()


def test_a_chapters_results_link_to_their_files_and_to_a_viewer_if_there_is_one(clone):
    page = LexborHTMLParser(clone.files()["report.html"].decode())
    assert {"overview/rates.csv", "overview/rates.pdf", "overview/tasks.tex"} < set(links(page))
    assert LABEL in texts(page, "td")
    assert page.css_first("header p").text().startswith("raw {data} · m · origin ")
    assert "traces.html" in clone.files()["report.html"].decode()
    (clone.out / "traces.html").unlink()
    clone.run("reproduce", "--only", "ff2")
    assert b"traces.html" not in clone.files()["report.html"]


def test_on_a_phone_the_answer_shows_at_once_and_a_figure_enlarges(report):
    with viewer.chromium() as browser:
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto(report.as_uri())
        assert page.locator("#answers .result").last.bounding_box()["y"] < 500
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        picture = page.locator("#answers img").first
        for smallest, largest in ((700, 800), (300, 390)):
            page.locator("#answers .zoom span").first.click()
            assert smallest < picture.bounding_box()["width"] < largest
        assert page.locator("#ff2 .answer").is_hidden()
        page.click(".files >> text=Replication")
        page.locator("#ff2 .answer").wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
