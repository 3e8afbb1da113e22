"""How an analysis and an evaluation look in Jupyter, and an analysis at a prompt."""

from causaldecide.reporting import first_page
from causaldecide.reporting.advice import Advice
from causaldecide.reporting.pages import context_of, render
from causaldecide.reporting.results import Evaluated, Reported

# One line for each fact, and a minus sign that any console has.
_PLAIN = str.maketrans("\n\N{MINUS SIGN}", " -")


def analysis_html(analysis: Reported) -> str:
    return render("analysis.html", **context_of(analysis))


def evaluation_html(evaluation: Evaluated) -> str:
    return render("evaluation.html", evaluation=evaluation, words=evaluation.sample.words)


def analysis_text(analysis: Reported) -> str:
    alerts = first_page.alerts(analysis, name_rows=True)
    headline, *figures = (
        _decision(analysis) if analysis.settings.priced else analysis.effects.lines()
    )
    return "\n".join(
        [
            headline,
            *(str(alert) for alert in alerts if alert.serious),
            *figures,
            *(f"{name}: {text}" for name, text in first_page.evidence_facts(analysis).items()),
            *(f"Note: {note}" for note in analysis.evaluation.notes),
            *(str(alert) for alert in alerts if not alert.serious),
        ]
    )


def _decision(analysis: Reported) -> list[str]:
    verdict = analysis.verdict
    facts = first_page.decision_facts(Advice(analysis, verdict))
    return [
        verdict.headline,
        *(f"{name}: {text}".translate(_PLAIN) for name, text in facts.items()),
        verdict.caption,
        *(f"  {name}: {text}" for name, text in verdict.figures().items()),
    ]
