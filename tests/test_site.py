import re

import pytest

import causaldecide as cd
from docs.site import build, reference


@pytest.fixture(scope="module")
def gathered(tmp_path_factory):
    """Gathering fails on a link to a file that is not there."""
    folder = tmp_path_factory.mktemp("site")
    build.gather(folder)
    return folder


def test_the_reference_has_every_public_name_and_its_links_lead_somewhere(gathered):
    pages = {page.name: page.read_text() for page in gathered.glob("reference/*.md")}
    places = {
        f"{name}#{anchor}"
        for name, text in pages.items()
        for anchor in re.findall(r"{#(\S+)}", text)
    }
    wanted = {name for name in cd.__all__ if callable(getattr(cd, name))}
    assert wanted | {"Analysis.decide", "Learner.fit"} <= {place.split("#")[1] for place in places}
    links = {link for text in pages.values() for link in re.findall(r"`\]\((\S+?)\)", text)}
    assert len(links) > 20 and links <= places
    assert not [name for name, text in pages.items() if re.search(r"^-{3,}$", text, re.MULTILINE)]


def test_an_entry_has_its_signature_arguments_and_example():
    entry = reference.pages()["functions"].split("## measure")[1].split("\n## ")[0]
    assert "measure(decisions, results, costs, *, outcome, id=None" in entry
    assert "``id`` (column name)\n:   Matches the two" in entry
    assert "[`Study`](inputs.md#Study)" in entry and "```python\n>>> import" in entry


def test_links_to_no_file_or_no_place_are_found(tmp_path):
    (tmp_path / "a.html").write_text('<a href="b.html#x"><a href="b.html#y"><img src="c.png">')
    (tmp_path / "b.html").write_text('<h1 id="x"><a href="https://example.org/#z"><a href="#x">')
    assert build.broken_links(tmp_path) == ["a.html: b.html#y", "a.html: c.png"]
