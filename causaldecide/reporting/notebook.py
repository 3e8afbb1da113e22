"""How an analysis and an evaluation look in Jupyter."""

from typing import Any

from causaldecide.reporting.pages import context_of, render


def analysis_html(analysis: Any) -> str:
    return render("analysis.html", **context_of(analysis))


def evaluation_html(evaluation: Any) -> str:
    return render("evaluation.html", evaluation=evaluation, words=evaluation.words)
