"""How results look in Jupyter."""

from typing import Any

from causaldecide.reporting.pages import render
from causaldecide.reporting.wording import Decision

_SHOWN = ("Analysis", "Evaluation", "Study", "CostBenefit", "Diagnostics", "RuleTree")


def html(result: Any) -> str:
    """An HTML fragment whose styles reach nothing outside it."""
    kind = next(own.__name__ for own in type(result).__mro__ if own.__name__ in _SHOWN)
    decision = Decision.of(result) if kind == "Analysis" else None
    return render("notebook.html", kind=kind, result=result, decision=decision)
