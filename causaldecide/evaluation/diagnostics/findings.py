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
from causaldecide.evaluation.diagnostics import design_checks

FEW_EVENTS = 50
FEW_CLUSTERS = 30
IMBALANCE = 0.1
_ALPHA = 0.001
_Tables = dict[str, pd.DataFrame]


class Finding(NamedTuple):
    severity: str
    check: str
    message: str


def of_assignment(study: Study, tables: _Tables, words: Words) -> Iterator[Finding]:
    if study.blocks and study.propensity in (None, "randomized") and study.strata is None:
        message = (
            f"The groups of {listing(study.blocks.names)} differ in their share treated or in "
            f"their outcomes, so {words.rows} are compared within those groups."
        )
        yield Finding("note", "assignment", message)
    p_value, balance = _least(tables["assignment"]["p_value"]), tables["balance"]
    if p_value >= _ALPHA:
        return
    evidence = f"treated share {study.w.mean():.1%}, "
    evidence += f"p = {p_value:.1g}" if p_value > 1e-16 else "p < 1e-16"
    if len(balance):
        worst = balance.loc[balance["difference"].abs().idxmax()]
        evidence += (
            f"; the arms differ by {abs(worst['difference']):.2f} SD in {worst['covariate']!r}"
        )
    if study.known_propensities is not None:
        message = (
            f"The data contradict {argument('propensity', study.propensity)}: treatment was not "
            f"assigned as declared ({evidence}). The results may be biased. Leave "
            f"{argument('propensity')} unset to estimate it."
        )
        yield Finding("serious", "assignment", message)
        return
    message = (
        f"Treatment was not random ({evidence}). The results adjust for the covariates, and hold "
        f"only if they include every common cause. See {call('confounding_sensitivity')}."
    )
    yield Finding("caution", "assignment", message)
    inverse_sizes = np.sort(1 / tables["overlap"]["effective_rows"].to_numpy())[-2:].sum()
    noise = 3 * np.sqrt(inverse_sizes * len(study) / study.n_clusters)
    left = balance.loc[balance["weighted_difference"].abs() > max(IMBALANCE, noise), "covariate"]
    if len(left):
        message = (
            f"After weighting, the arms still differ by more than {IMBALANCE} SD in "
            f"{listing(left.unique())}. Try another {argument('propensity_model')} in "
            f"{call('outcome_scores')}."
        )
        yield Finding("caution", "balance", message)


def _least(p_values: pd.Series) -> float:
    """The p-value that any of several tests fails, by Bonferroni's rule."""
    return min(float(p_values.min()) * len(p_values), 1.0)


def of_columns(study: Study) -> Iterator[Finding]:
    for name, role, description in design_checks.giveaways(study):
        amount = role == "outcome" and not study.family.bounded
        subject = "whether the outcome is other than zero" if amount else f"the {role}"
        message = (
            f"Covariate {name!r} gives away {subject}, which is {description}. "
            "If it was recorded after treatment, leave it out."
        )
        yield Finding("serious", "leak", message)
    if unnamed := design_checks.unnamed_clusters(study):
        name, count = min(unnamed, key=lambda found: found[1])
        message = (
            f"Treatment never varies within the {count:,} groups of {name!r}, so it seems to have "
            f"been assigned by group, and intervals are too narrow. Pass "
            f"{argument('cluster', name)}."
        )
        yield Finding("serious", "clusters", message)


def of_size(study: Study, overlap: pd.DataFrame, words: Words) -> Iterator[Finding]:
    if poor := overlap["poor_overlap"].sum():
        message = (
            f"{poor:,} of {words.count(len(study))} had almost no chance of one arm. They are "
            "kept, and intervals are wider for them. Consider leaving them out of the study."
        )
        yield Finding("caution", "overlap", message)
    for line in overlap.to_dict("records"):
        yield from _of_arm(study, line, words)
    if study.cluster is not None and study.clusters is not None:
        worth = effective_size(group_sums(study.clusters, study.unit_weights))
        if study.n_clusters < FEW_CLUSTERS or worth < FEW_CLUSTERS / 2:
            message = f"There are only {study.n_clusters} clusters"
            if worth < 0.8 * study.n_clusters:
                message = (
                    f"The {study.n_clusters:,} clusters differ so much in size that they are "
                    f"worth {worth:.0f} equal ones"
                )
            yield Finding("serious", "clusters", message + ". Intervals are wide to allow for it.")


def _of_arm(study: Study, line: dict[Any, Any], words: Words) -> Iterator[Finding]:
    name = f"{line['arm']} arm" if study.n_arms == 2 else f"arm {line['arm']!r}"
    rows, scarce = line["rows"], line["events"]
    kind = " with an outcome other than zero" if scarce < rows else ""
    if study.family.bounded:
        scarce, kind = min(scarce, rows - scarce), " with its rarer outcome"
    if scarce < FEW_EVENTS:
        message = (
            f"The {name} has only {words.count(scarce)}{kind}, so little can be learned about "
            "who responds, and intervals are wide. More data would help."
        )
        yield Finding("serious", "events", message)
    if line["effective_rows"] < rows / 3:
        message = (
            f"Weighting leaves the {words.count(rows)} of the {name} worth "
            f"{line['effective_rows']:,.0f}. A few of them carry the result; check their "
            "covariates and weights."
        )
        yield Finding("caution", "overlap", message)


def of_estimates(learner: str, tables: _Tables, words: Words) -> Iterator[Finding]:
    own, tests = (
        tables[name].loc[lambda table: table["learner"] == learner]
        for name in ("calibration", "heterogeneity")
    )
    reach = (own["conf_high"] - own["conf_low"]) / 2
    miss = (own["predicted"] - (own["conf_high"] + own["conf_low"]) / 2).abs()
    for quantity, group in own[miss > 1.7 * reach].groupby("quantity"):
        worst = group.loc[miss[group.index].idxmax()]
        what = "effect" if quantity == "ite" else "outcome if treated"
        what += f" for {listing([worst['arm']])}" if "arm" in worst else ""
        message = (
            f"{learner}'s estimate of the {what} is miscalibrated: in one group it averages "
            f"{worst['predicted']:,.3f} where {worst['estimate']:,.3f} was observed. The held-out "
            f"{words.profit} allows for this, but {call('recalibrate')} may improve the list."
        )
        yield Finding("caution", "calibration", message)
    if (p_value := _least(tests["p_value"])) > 0.05:
        message = (
            f"{learner} finds no clear differences in effect between {words.rows} "
            f"(p = {p_value:.2f})."
        )
        yield Finding("note", "heterogeneity", message)
