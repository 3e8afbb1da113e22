"""What the checks' tables amount to, in words."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causaldecide.core.arrays import effective_size, group_sums
from causaldecide.core.errors import listing
from causaldecide.core.spelling import argument, call
from causaldecide.core.words import Words
from causaldecide.data.study import Study

# The usual rules of thumb: for the events that a rate needs, for the clusters that a robust
# variance needs, and for a standardised difference that matters.
FEW_EVENTS, FEW_CLUSTERS, IMBALANCE = 50, 30, 0.1
# So that one trial in a thousand is called observational.
_ALPHA = 0.001
# Of a 95% interval's half-width: 3.3 standard errors, as ten groups are looked at for each arm.
_MISCALIBRATED = 1.7
_Tables = dict[str, pd.DataFrame]


# How the audit's findings are shown beside the others.
_SEVERITY = {"open": "serious", "accepted": "caution", "noted": "caution", "corrected": "note"}


class Remark(NamedTuple):
    severity: str
    check: str
    message: str


def of_audit(study: Study) -> Iterator[Remark]:
    for finding in study.findings:
        yield Remark(_SEVERITY[finding.status], finding.kind, finding.text)


def of_confounding(study: Study, tables: _Tables) -> Iterator[Remark]:
    """What an observational study takes on trust. A declared design is the audit's to question."""
    p_value, balance = _least(tables["assignment"]["p_value"]), tables["balance"]
    if p_value >= _ALPHA or study.known_propensities is not None:
        return
    worst = balance.loc[balance["difference"].abs().idxmax()]
    evidence = f"p = {p_value:.1g}" if p_value > 1e-16 else "p < 1e-16"
    message = (
        f"Treatment was not random ({evidence}; the arms differ by "
        f"{abs(worst['difference']):.2f} SD in {worst['covariate']!r}). The results "
        "adjust for the covariates, and hold only if they include every common cause. See "
        f"{call('confounding_sensitivity')}. If this was a trial, {worst['covariate']!r} may have "
        "been recorded after treatment: adjusting for it then hides the effect, so leave it out."
    )
    yield Remark("caution", "assignment", message)
    # Three standard errors of a difference between the two smallest arms.
    inverse_sizes = np.sort(1 / tables["overlap"]["effective_rows"].to_numpy())[-2:].sum()
    rows_per_unit = 1 if study.in_replicates else study.headcount / study.n_clusters
    noise = 3 * np.sqrt(inverse_sizes * rows_per_unit)
    left = balance.loc[balance["weighted_difference"].abs() > max(IMBALANCE, noise), "covariate"]
    if len(left):
        message = (
            f"After weighting, the arms still differ by more than {IMBALANCE} SD in "
            f"{listing(left.unique())}. Try another {argument('propensity_model')} in "
            f"{call('outcome_scores')}."
        )
        yield Remark("caution", "balance", message)


def _least(p_values: pd.Series) -> float:
    """The p-value that any of several tests fails, by Bonferroni's rule."""
    return min(float(p_values.min()) * len(p_values), 1.0)


def of_size(study: Study, overlap: pd.DataFrame, words: Words) -> Iterator[Remark]:
    if poor := overlap["poor_overlap"].sum():
        message = (
            f"{poor:,} of {words.count(study.headcount)} had almost no chance of one arm. They are "
            "kept, and intervals are wider for them. Consider leaving them out of the study."
        )
        yield Remark("caution", "overlap", message)
    for line in overlap.to_dict("records"):
        yield from _of_arm(study, line, words)
    if study.clusters is not None:
        worth = effective_size(group_sums(study.clusters, study.unit_weights))
        if study.n_clusters < FEW_CLUSTERS or worth < FEW_CLUSTERS / 2:
            message = f"There are only {study.n_clusters} clusters"
            if worth < 0.8 * study.n_clusters:
                message = (
                    f"The {study.n_clusters:,} clusters differ so much in size that they are "
                    f"worth {worth:.0f} equal ones"
                )
            yield Remark("serious", "clusters", message + ". Intervals are wide to allow for it.")


def _of_arm(study: Study, line: dict[Any, Any], words: Words) -> Iterator[Remark]:
    name = f"{line['arm']} arm" if study.n_arms == 2 else f"arm {line['arm']!r}"
    rows, scarce = line["rows"], line["events"]
    kind = " with an outcome other than zero" if scarce < rows else ""
    if study.family.binary:
        scarce, kind = min(scarce, rows - scarce), " with its rarer outcome"
    if scarce < FEW_EVENTS:
        message = (
            f"The {name} has only {words.count(scarce)}{kind}, so little can be learned about "
            "who responds, and intervals are wide. More data would help."
        )
        yield Remark("serious", "events", message)
    if line["effective_rows"] < rows / 3:
        message = (
            f"Weighting leaves the {words.count(rows)} of the {name} worth "
            f"{line['effective_rows']:,.0f}. A few of them carry the result; check their "
            "covariates and weights."
        )
        yield Remark("caution", "overlap", message)


def of_estimates(learner: str, tables: _Tables, words: Words) -> Iterator[Remark]:
    groups, tests = (
        tables[name].loc[lambda table: table["learner"] == learner]
        for name in ("calibration", "heterogeneity")
    )
    half_width = (groups["conf_high"] - groups["conf_low"]) / 2
    miss = (groups["predicted"] - (groups["conf_high"] + groups["conf_low"]) / 2).abs()
    for quantity, group in groups[miss > _MISCALIBRATED * half_width].groupby("quantity"):
        worst = group.loc[miss[group.index].idxmax()]
        what = "effect" if quantity == "ite" else "outcome if treated"
        what += f" for {listing([worst['arm']])}" if "arm" in worst else ""
        message = (
            f"The model's estimate of the {what} is miscalibrated: in one group it averages "
            f"{worst['predicted']:,.3f} where {worst['estimate']:,.3f} was observed. The held-out "
            f"{words.profit} allows for this, but {call('recalibrate')} may improve the list."
        )
        yield Remark("caution", "calibration", message)
    if (p_value := _least(tests["p_value"])) > 0.05:
        message = (
            f"The model finds no clear differences in effect between {words.rows} "
            f"(p = {p_value:.2f})."
        )
        yield Remark("note", "heterogeneity", message)
