"""How an analysis and an evaluation look in Jupyter."""

from typing import Any

from causaldecide.reporting.pages import render
from causaldecide.reporting.wording import Decision


def analysis_html(analysis: Any) -> str:
    return render("notebook.html", result=analysis, decision=Decision.of(analysis))


def evaluation_html(evaluation: Any) -> str:
    return render("notebook.html", result=evaluation, decision=None)
