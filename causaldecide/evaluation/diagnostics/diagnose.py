"""`diagnose`: reasons to distrust a study or its estimates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.api.evaluate import evaluate
from causaldecide.api.evaluation import Evaluation
from causaldecide.core.display import Alert, display
from causaldecide.core.errors import listing, warn
from causaldecide.data.study import Study, check_study
from causaldecide.decision.costs import CostBenefit
from causaldecide.evaluation.diagnostics import calibration, design_checks
from causaldecide.nuisance import cross_fitting

FEW_EVENTS = 50
FEW_CLUSTERS = 30
IMBALANCE = 0.1
_ALPHA = 0.001
_SEVERITIES = ("serious", "caution", "note")


@dataclass(frozen=True, repr=False)
class Diagnostics:
    """Each attribute is a data frame, or None if it needs estimates and none were given.

    Attributes
    ----------
    findings
        ``severity`` (serious, caution or note), ``check`` and ``message``, worst first.
    balance, assignment
        Standardised differences between the arms, and the test of random assignment.
    overlap, propensity_by_arm
        Events, effective rows and the propensity's range and histogram, by arm.
    p11_by_arm
        The histogram of ``p11`` by arm (the paper's Figure 4). In a trial the two agree.
    calibration, heterogeneity
        Predicted against observed ``p11`` and ``ite`` by group, and the test that effects vary.
    """

    findings: pd.DataFrame
    balance: pd.DataFrame
    assignment: pd.DataFrame
    overlap: pd.DataFrame
    propensity_by_arm: pd.DataFrame
    p11_by_arm: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    heterogeneity: pd.DataFrame | None = None

    def messages(self, *severities: str) -> list[str]:
        return self.findings.loc[self.findings["severity"].isin(severities), "message"].tolist()

    def warn(self) -> None:
        """Raise the serious findings as warnings."""
        for message in self.messages("serious"):
            warn(message)

    def _repr_html_(self) -> str:
        words = dict(zip(_SEVERITIES, ("Warning", "Caution", "Note"), strict=True))
        found = [Alert(words[row.severity], row.message) for row in self.findings.itertuples()]
        return display("Diagnostics", *(found or ["No check found a problem."]), self.overlap)

    def __repr__(self) -> str:
        lines = [
            f"{row.severity.capitalize()}: {row.message}" for row in self.findings.itertuples()
        ]
        return "\n".join(["Diagnostics", *(lines or ["No check found a problem."])])


def diagnose(study: Study, estimates: Any = None, *, random_state: Any = 0) -> Diagnostics:
    """Check a study, and held-out estimates (a table, a dict of them or an `Evaluation`) if given.

    Examples
    --------
    >>> import causaldecide as cd
    >>> study = cd.datasets.simulate("confounded", 3000).study(propensity="randomized")
    >>> diagnose(study).findings.iloc[0][["severity", "check"]].tolist()
    ['serious', 'assignment']
    """
    check_study(study)
    result = estimates
    if estimates is not None and not isinstance(estimates, Evaluation):
        counting = CostBenefit(b11=1, b10=1)
        result = evaluate(study, estimates, counting, rankers=("ite",), random_state=random_state)
    if result is not None and result.scores is not None:
        chance = study.align(result.scores, "scores")["propensity"].to_numpy()
    else:
        chance = cross_fitting.propensity(study, random_state=random_state)
    tables = {
        "balance": design_checks.balance(study, chance),
        "assignment": pd.DataFrame([design_checks.assignment_test(study)]),
        "overlap": design_checks.overlap(study, chance),
        "propensity_by_arm": design_checks.histogram_by_arm(chance, study.w, study.unit_weights),
    }
    findings = [*_assignment_findings(study, tables), *_design_findings(study, tables["overlap"])]
    rules = list({r.learner: r for r in result.rules if r.learned}.values()) if result else []
    if rules:
        sample = result.sample
        histograms = [
            design_checks.histogram_by_arm(
                r.means.treated[0], sample.scores.arm, sample.sampling.weights
            )
            for r in rules
        ]
        by_learner = pd.concat(histograms, keys=[r.learner for r in rules], names=["learner"])
        tables["p11_by_arm"] = by_learner.reset_index(0).reset_index(drop=True)
        tables["calibration"] = pd.concat(map(calibration.calibration, rules), ignore_index=True)
        tables["heterogeneity"] = pd.DataFrame(map(calibration.heterogeneity, rules))
        findings += _estimate_findings(rules[0].learner, tables)
    findings.sort(key=lambda finding: _SEVERITIES.index(finding[0]))
    return Diagnostics(pd.DataFrame(findings, columns=["severity", "check", "message"]), **tables)


Finding = tuple[str, str, str]


def _assignment_findings(study: Study, tables: dict[str, pd.DataFrame]) -> Iterator[Finding]:
    p_value, balance = tables["assignment"]["p_value"].iloc[0], tables["balance"]
    if p_value >= _ALPHA:
        return
    evidence = f"treated share {study.w.mean():.1%}, " + (
        f"p = {p_value:.1g}" if p_value > 1e-16 else "p < 1e-16"
    )
    if len(balance):
        worst = balance.loc[balance["difference"].abs().idxmax()]
        evidence += (
            f"; the arms differ by {abs(worst['difference']):.2f} SD in {worst['covariate']!r}"
        )
    if study.known_propensity is not None:
        yield (
            "serious",
            "assignment",
            (
                f"The data contradict propensity={study.propensity!r}: treatment was not assigned "
                f"as declared ({evidence}). Profits may be biased. Leave propensity unset to "
                "estimate it."
            ),
        )
        return
    yield (
        "caution",
        "assignment",
        (
            f"Treatment was not random ({evidence}). The results adjust for the covariates, and "
            "hold only if they include every common cause. See confounding_sensitivity()."
        ),
    )
    noise = 3 * np.sqrt(
        (1 / tables["overlap"]["effective_rows"]).sum() * len(study) / study.n_clusters
    )
    left = balance.loc[balance["weighted_difference"].abs() > max(IMBALANCE, noise), "covariate"]
    if len(left):
        yield (
            "caution",
            "balance",
            (
                f"After weighting, the arms still differ by more than {IMBALANCE} SD in "
                f"{listing(left)}. Try another propensity_model in outcome_scores."
            ),
        )


def _design_findings(study: Study, overlap: pd.DataFrame) -> Iterator[Finding]:
    for name, role, description in design_checks.giveaways(study):
        yield (
            "serious",
            "leak",
            (
                f"Covariate {name!r} gives away the {role}, which is {description}. "
                "If it was recorded after treatment, leave it out."
            ),
        )
    if unnamed := design_checks.unnamed_clusters(study):
        name, count = min(unnamed, key=lambda found: found[1])
        yield (
            "serious",
            "clusters",
            (
                f"Treatment never varies within the {count:,} groups of {name!r}, so it seems to "
                "have been assigned by group, and intervals are too narrow. Pass "
                f"cluster={name!r}."
            ),
        )
    if poor := overlap["poor_overlap"].sum():
        yield (
            "caution",
            "overlap",
            (
                f"{poor:,} of {len(study):,} rows had almost no chance of one arm. They are kept, "
                "and intervals are wider for them. Consider leaving such rows out of the study."
            ),
        )
    for arm in overlap.itertuples():
        scarce = min(arm.events, arm.rows - arm.events)
        if scarce < FEW_EVENTS:
            yield (
                "serious",
                "events",
                (
                    f"The {arm.arm} arm has only {scarce:,} rows with its rarer outcome, so "
                    "little can be learned about who responds, and intervals are wide. More data "
                    "would help."
                ),
            )
        if arm.effective_rows < arm.rows / 3:
            yield (
                "caution",
                "overlap",
                (
                    f"Weighting leaves the {arm.rows:,} {arm.arm} rows worth "
                    f"{arm.effective_rows:,.0f}. A few rows carry the result; check their "
                    "covariates and weights."
                ),
            )
    if study.clusters is not None and study.n_clusters < FEW_CLUSTERS:
        yield (
            "serious",
            "clusters",
            (
                f"There are only {study.n_clusters} clusters. With fewer than {FEW_CLUSTERS}, take "
                "intervals as rough."
            ),
        )


def _estimate_findings(learner: str, tables: dict[str, pd.DataFrame]) -> Iterator[Finding]:
    own = tables["calibration"].loc[lambda table: table["learner"] == learner]
    reach = (own["conf_high"] - own["conf_low"]) / 2
    miss = (own["predicted"] - (own["conf_high"] + own["conf_low"]) / 2).abs()
    for quantity, group in own[miss > 1.7 * reach].groupby("quantity"):
        worst = group.loc[miss[group.index].idxmax()]
        yield (
            "caution",
            "calibration",
            (
                f"{learner}'s {quantity} is miscalibrated: in one group it averages "
                f"{worst['predicted']:.3f} where {worst['estimate']:.3f} was observed. The "
                "held-out profit allows for this, but recalibrate() may improve the list."
            ),
        )
    if (p_value := tables["heterogeneity"]["p_value"].iloc[0]) > 0.05:
        yield (
            "note",
            "heterogeneity",
            (f"{learner} finds no clear differences in effect between rows (p = {p_value:.2f})."),
        )
