"""Make the first vignette's Jupyter notebook from its prose and its Python tabs.

With ``--check ROWS``, run the notebook at that size, and fail if it is out of date.
"""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

SOURCE = Path(__file__).with_name("1-getting-started.qmd")
TARGET = SOURCE.with_suffix(".ipynb")
_HEADER = re.compile(r'\A---\ntitle: "(.*?)"\n---\n\n{{<.*?>}}')
_TABS = re.compile(
    r"^::: {\.panel-tabset.*?```{python}\n(.*?)```.*?^:::$", re.DOTALL | re.MULTILINE
)


def convert(text: str) -> nbformat.NotebookNode:
    kinds = (nbformat.v4.new_markdown_cell, nbformat.v4.new_code_cell)
    parts = enumerate(_TABS.split(_HEADER.sub(r"# \1", text)))
    cells = [kinds[i % 2](part.strip(), id=f"cell-{i}") for i, part in parts if part.strip()]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


def check(rows: str) -> None:
    text = SOURCE.read_text(encoding="utf-8")
    if nbformat.read(TARGET, 4) != convert(text):
        raise SystemExit(f"{TARGET.name} is out of date. Run: python vignettes/notebook.py")
    with TemporaryDirectory() as folder:
        NotebookClient(convert(text.replace("20_000", rows))).execute(cwd=folder)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--check"]:
        check(sys.argv[2])
    else:
        nbformat.write(convert(SOURCE.read_text(encoding="utf-8")), TARGET)
