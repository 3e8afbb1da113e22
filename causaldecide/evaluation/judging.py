"""Checking that estimates may be judged on a study, and setting them up as rules."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName, Frame, Label
from causaldecide.data import provenance
from causaldecide.data.audit.timing import refuse_leak
from causaldecide.data.coding import by_arm
from causaldecide.data.columns import label, read_complete_numbers, read_labels, read_numbers
from causaldecide.data.family import Family
from causaldecide.data.folds import MAX_FOLDS, clusters_named, count_split
from causaldecide.data.frames import as_frame, column, is_polars
from causaldecide.data.study import Study
from causaldecide.decision.costs import Costs, compile_payoff, cost_columns
from causaldecide.decision.estimates import is_long, read_means, split_by_arm
from causaldecide.decision.lists import Eligible, read_eligible
from causaldecide.decision.means import Means
from causaldecide.decision.refits import JACKKNIFE, final_columns
from causaldecide.decision.resources import policy_of
from causaldecide.evaluation.instability import Instability
from causaldecide.evaluation.rules import OWN_RULE, Rule
from causaldecide.evaluation.sample import Names, Sample
from causaldecide.inference.intervals import Sampling
from causaldecide.nuisance.scores import Scores, outcome_scores

# The user's own rule: a column, its name, or the label of one arm for all rows.
OwnPolicy = ColumnName | Label | ArrayLike


@dataclass(frozen=True)
class HeldOut:
    """One learner's estimates for the study's rows. ``parts`` has a table for each treated arm."""

    parts: list[pd.DataFrame]
    means: Means
    notes: list[str]
    instability: Instability | None = None
    final: Means | None = None

    @classmethod
    def read(cls, study: Study, table: Frame, what: str) -> HeldOut:
        frame = as_frame(table, what)
        if study.n_arms == 2 and not (len(frame) > len(study) and is_long(frame)):
            parts = [study.align(table if is_polars(table) else frame, what)]
        else:
            tables = by_arm(split_by_arm(frame, what), study.labels[1:], what)
            parts = [study.align(part, what, by_position=frame.index.is_unique) for part in tables]
        notes = [note for part in parts for note in provenance.verify(study, part, what)]
        means = read_means(parts, study.family, what)
        instability = Instability.read(parts, study.family)
        if instability is None and _is_jackknife(parts[0]):
            notes.append(
                f"The shift columns of {what} have been dropped, so its intervals can be too "
                "narrow. Keep them."
            )
        notes = [*frame.attrs.get("made", []), *dict.fromkeys(notes)]
        return cls(parts, means, notes, instability, _final(parts, study))

    @property
    def table(self) -> pd.DataFrame:
        """Aligned with the study: each row's lines together, in the order of its arms."""
        if len(self.parts) == 1:
            return self.parts[0]
        lines = np.arange(self.means.effect.size).reshape(self.means.effect.shape)
        return pd.concat(self.parts).iloc[lines.T.ravel()]


def _final(parts: list[pd.DataFrame], study: Study) -> Means | None:
    if not set(names := final_columns(study.family)) <= set(parts[0].columns):
        return None
    effect, treated = (np.array([read_numbers(part[name]) for part in parts]) for name in names)
    return Means(effect, treated)


def _is_jackknife(table: pd.DataFrame) -> bool:
    return "origin" in table and str(table["origin"].iloc[0]).startswith(JACKKNIFE)


@dataclass(frozen=True, kw_only=True)
class Request:
    """What is to be judged, and how. `causaldecide.evaluate` describes the fields."""

    study: Study
    estimates: dict[str, HeldOut]
    costs: Costs
    rankers: list[str]
    policies: Mapping[str, OwnPolicy]
    method: str
    scores: Frame | None
    unit: ColumnName
    revenue: ColumnName
    eligible: Eligible
    draws: int
    level: float
    seed: int
    names: Names = (None, None, None)

    @property
    def modelled(self) -> Study:
        """Per-row values may be related to the outcome and to the arm, so the models see them."""
        return self.study.with_covariates(cost_columns(self.costs))

    @property
    def side_outcomes(self) -> list[ColumnName]:
        return [] if self.revenue is None else [self.revenue]

    def with_scores(self) -> Request:
        if self.scores is not None or self.method == "paper":
            return self
        scores = outcome_scores(self.modelled, folds=None, random_state=self.seed)
        return replace(self, scores=scores)


def check_known_beforehand(study: Study, costs: Costs, eligible: Eligible = None) -> None:
    """Refuse per-row costs or eligibility that cannot be read, or that treatment has shaped."""
    for name in cost_columns(costs):
        refuse_leak(study, study.numbers(name, "cost"), f"The cost column {name!r}", column=name)
    compile_payoff(costs, study.labels[1:], study.data, study.encoder.missing)
    given = read_eligible(eligible, study.data, study.labels[1:])
    for arm, flags in enumerate(() if given is None else given):
        # Where the study declares that an arm was not on offer, its absence is no leak.
        rows = slice(None) if study.eligible is None else study.eligible[arm]
        what, source = "Eligibility", eligible
        if isinstance(eligible, Mapping):
            what += f" for {study.labels[arm + 1]!r}"
            source = by_arm(eligible, study.labels[1:], "eligible", complete=False)[arm]
        heading = source if isinstance(source, str) else None
        refuse_leak(study, flags[rows].astype(np.float64), what, rows, heading)


def make_sample(request: Request) -> Sample:
    """The rows that every table scores, with their outcome scores."""
    study, eligible = request.study, _eligible(request)
    rows = _scored_rows(study, [table.means for table in request.estimates.values()], eligible)
    sampling, units = _sampling(request, rows)
    scores = None
    if request.method != "paper":
        scores = Scores.read(study, study.align(request.scores, "scores")).take(rows)
    if scores is None or not scores.adjusted:
        scores = Scores.unadjusted(study.y[rows], study.arm[rows], sampling.weights)
    side_scores = {
        name: scores.of_column(request.modelled, name, rows, request.seed)
        for name in request.side_outcomes
    }
    sample = Sample(
        study, rows, scores, sampling, request.costs, units, side_scores, request.revenue,
        names=request.names,
    )  # fmt: skip
    if eligible is None:
        return sample
    # A unit may have an arm only if all its rows may.
    return replace(sample, eligible=sample.by_unit(np.where(eligible[:, rows], 0.0, 1.0)) == 0)


def make_rules(request: Request, sample: Sample) -> list[Rule]:
    rules = []
    for name, held_out in request.estimates.items():
        means = held_out.means.take(sample.rows)
        fold = _folds(sample, held_out.parts[0], name, request.unit)
        if sample.eligible is not None:
            means = replace(
                means, effect=np.nan_to_num(means.effect), treated=np.nan_to_num(means.treated)
            )
        varies = held_out.instability and held_out.instability.take(sample.rows)
        final = None if held_out.final is None else held_out.final.take(sample.rows)
        rules += [
            Rule(name, ranker, sample, means, fold, instability=varies, final=final)
            for ranker in request.rankers
        ]
    for name, policy in request.policies.items():
        means = Means(_policy_scores(sample, name, policy), sample.scores.expected[1:])
        rules.append(Rule(str(name), OWN_RULE, sample, means))
    return rules


def _eligible(request: Request) -> Bools | None:
    study = request.study
    given = read_eligible(request.eligible, study.data, study.labels[1:])
    if given is None:
        return study.eligible
    return given if study.eligible is None else given & study.eligible


def _scored_rows(study: Study, tables: list[Means], eligible: Bools | None) -> Bools | slice:
    scored = np.ones(len(study), dtype=bool)
    for means in tables:
        absent = np.isnan(means.effect)
        # A row needs an estimate for every arm that it may have, and for one at least.
        scored &= ~(absent if eligible is None else absent & eligible).any(axis=0)
        scored &= ~absent.all(axis=0)
    counts = np.bincount(study.arm[scored], minlength=study.n_arms)
    if counts.min() < 2:
        by_name = " and ".join(
            f"{counts[a]:,} {study.arm_names[a]}" for a in reversed(range(study.n_arms))
        )
        raise InputError(
            f"The estimates score {by_name} rows of the study's {len(study):,}. Judging them needs "
            "rows of every arm."
        )
    return slice(None) if scored.all() else scored


def _sampling(request: Request, rows: Bools | slice) -> tuple[Sampling, Ints | None]:
    study = request.study
    clusters = None if study.clusters is None else pd.factorize(study.clusters[rows])[0]
    units = None if request.unit is None else _units(study, request.unit, rows, clusters)
    clusters = units if clusters is None else clusters
    if clusters is not None and clusters.max() < 1:
        raise InputError("The scored rows all lie in one cluster, so no interval can be given.")
    weights = study.unit_weights[rows]
    side = (Family.of(study.numbers(name, "revenue")) for name in request.side_outcomes)
    long_tailed = any(family.long_tailed for family in (study.family, *side))
    settings = request.level, request.draws, request.seed, long_tailed
    people = 1.0 if study.people is None else study.people[rows]
    return Sampling(weights / weights.sum(), clusters, *settings, people), units


def _units(study: Study, unit: ColumnName, rows: Bools | slice, clusters: Ints | None) -> Ints:
    """The scored rows' units, each of which must be whole and lie in one cluster."""
    everyone, scored = study.groups(unit, "unit"), np.zeros(len(study), dtype=np.int8)
    scored[rows] = 1
    if split := count_split(everyone, scored):
        raise _split_error(split, "units", unit)
    units = pd.factorize(everyone[rows])[0]
    if clusters is not None and (split := count_split(units, clusters)):
        raise InputError(
            f"{split:,} units of {unit!r} span several {clusters_named(study)}. "
            f"Name as {argument('cluster')} a column that keeps each unit whole.",
            column=unit,
        )
    return units


def _split_error(count: int, groups: str, name: ColumnName) -> InputError:
    return InputError(
        f"The folds split {count:,} {groups} of {name!r}, so models have seen outcomes from the "
        f"{groups} they are judged on. Build the study with {argument('cluster', name)} and "
        "cross-predict again.",
        column=name,
    )


def _folds(sample: Sample, table: pd.DataFrame, name: str, unit: ColumnName) -> Ints | None:
    """Scores of different folds need not share a scale, so each fold is ranked apart."""
    if "fold" not in table.columns:
        return None
    fold, labels = pd.factorize(column(table, "fold", "fold").to_numpy()[sample.rows], sort=True)
    if (fold < 0).any() or len(labels) > MAX_FOLDS:
        raise InputError(
            f"Column 'fold' of the estimates {name!r} must give every scored row one of at most "
            f"{MAX_FOLDS} labels; found {len(labels):,} labels and {(fold < 0).sum():,} missing.",
            column="fold",
        )
    clusters, named = sample.sampling.clusters, sample.study.cluster
    if clusters is not None and (split := count_split(clusters, fold)):
        if named is None and sample.study.clusters is not None:
            raise InputError(
                f"The folds split {split:,} {clusters_named(sample.study)}, so models have seen "
                "the rows that they are judged on. Give all copies of a row the same fold.",
                column="fold",
            )
        raise _split_error(split, *(("units", unit) if named is None else ("clusters", named)))
    return fold.astype(np.int8)


def _policy_scores(sample: Sample, name: str, policy: Any) -> Floats:
    """The user's own rule as a score for each treated arm and row."""
    study, what = sample.study, f"The policy {name!r}"
    if np.ndim(policy) == 0 and (
        not isinstance(policy, str) or (study.n_arms > 2 and policy not in study.data)
    ):
        values = pd.Series([policy], name=name).repeat(len(sample))
    else:
        values = column(study.data, policy, "policy") if isinstance(policy, str) else policy
        values = study.align(values, f"the policy {name!r}")
        if not isinstance(values, pd.Series):
            raise InputError(
                f"{what} must be one column, with a value for each row.", argument="policies"
            )
        values = values.iloc[sample.rows].rename(name)
    scores = (
        read_complete_numbers(values, "policy")[None]
        if study.n_arms == 2
        else _given_arms(study, values, what)
    )
    for arm_scores in scores:
        refuse_leak(study, arm_scores, what, sample.rows)
    return scores


def _given_arms(study: Study, values: pd.Series, what: str) -> Floats:
    codes, spellings = read_labels(values)
    keys = list(map(label, study.labels))
    if (codes < 0).any() or not set(spellings) <= set(keys):
        raise InputError(
            f"{what} must give every row one of the arms {listing(study.labels, 21)}; found "
            f"{listing(spellings.values())} and {(codes < 0).sum():,} missing.",
            argument="policies",
        )
    arm = np.array([keys.index(key) for key in spellings])[codes]
    return policy_of(arm, study.n_arms - 1).astype(np.float64)
