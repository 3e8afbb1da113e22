"""Gather the manual, the vignettes and the API reference for Quarto, or check what it made.

    python -m docs.site.build gather FOLDER
    python -m docs.site.build check FOLDER

Pages keep their paths, so that one link serves both here and in the repository.
"""

import json
import re
import shutil
import sys
from html import unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit

from docs.site import reference

ROOT = Path(__file__).parents[2]
PROJECT_PAGES = ["CONTRIBUTING.md", "CHANGELOG.md"]
_LINK = re.compile(r"\]\((?!\w+:|#)([^)#\s]+)")


def manual() -> list[str]:
    """The pages of ``docs/``, in the order of the README's last mention of each."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))
    return sorted(pages, key=lambda page: readme.rfind(page) % len(readme))


def vignettes() -> list[str]:
    pages = sorted(ROOT.glob("vignettes/[1-9]*.qmd"), key=lambda p: int(p.name.split("-")[0]))
    return [f"vignettes/{page.name}" for page in pages]


def gather(folder: Path) -> None:
    """Copy the pages with every file that they link to, and write the reference."""
    written = {"index.md": (ROOT / "README.md").read_text(encoding="utf-8")}
    written |= {f"reference/{name}.md": text for name, text in reference.pages().items()}
    copied = {"docs/site/style.css", "vignettes/_setup.qmd", *vignettes()}
    waiting = ["README.md", *manual(), *PROJECT_PAGES]
    while waiting:
        if (name := waiting.pop()) not in copied:
            copied.add(name)
            waiting += _linked_files(ROOT / name) if name.endswith(".md") else []
    copied.remove("README.md")
    for name in [*copied, *written]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name in written:
            (folder / name).write_text(written[name], encoding="utf-8")
        else:
            shutil.copy(ROOT / name, folder / name)
    # JSON is YAML too.
    (folder / "_quarto.yml").write_text(json.dumps(_settings(), indent=2), encoding="utf-8")


def _linked_files(page: Path) -> list[str]:
    targets = _LINK.findall(page.read_text(encoding="utf-8"))
    if absent := [target for target in targets if not (page.parent / target).is_file()]:
        raise FileNotFoundError(f"{page.relative_to(ROOT)} links to {absent}, which is no file.")
    return [(page.parent / target).resolve().relative_to(ROOT).as_posix() for target in targets]


def _settings() -> dict[str, object]:
    sections = {
        "Vignettes": vignettes(),
        "Manual": manual(),
        "Python reference": [f"reference/{name}.md" for name in reference.PAGES],
        "Project": PROJECT_PAGES,
    }
    contents = [{"section": title, "contents": pages} for title, pages in sections.items()]
    html = {
        "from": "markdown+gfm_auto_identifiers+lists_without_preceding_blankline-citations",
        "css": "docs/site/style.css",
        "toc": True,
        "html-math-method": "mathml",
        "html-table-processing": "none",
        "grid": {"body-width": "1050px", "margin-width": "220px"},
        "df-print": "kable",
        "fig-width": 7,
        "fig-height": 4.2,
    }
    return {
        "project": {"type": "website", "output-dir": "html", "render": ["**/*.md", "**/*.qmd"]},
        # Quarto's search needs a server.
        "website": {"title": "causaldecide", "search": False, "sidebar": {"contents": contents}},
        "format": {"html": html},
    }


def broken_links(folder: Path) -> list[str]:
    """Links and images of the rendered site that lead to no file, or to no place in it."""
    pages = {p.resolve(): p.read_text(encoding="utf-8") for p in folder.rglob("*.html")}
    broken = []
    for page, text in pages.items():
        for link in set(re.findall(r'<(?:a|img|link|script) [^>]*?(?:href|src)="([^"]*)"', text)):
            url = urlsplit(unescape(link))
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            placed = not url.fragment or f'id="{unquote(url.fragment)}"' in pages.get(target, "")
            if not url.scheme and not (target.exists() and placed):
                broken.append(f"{page.relative_to(folder.resolve())}: {link}")
    return sorted(broken)


if __name__ == "__main__":
    step, folder = sys.argv[1], Path(sys.argv[2])
    if step == "gather":
        gather(folder)
    elif broken := broken_links(folder):
        raise SystemExit("\n".join(["Broken links:", *broken]))
