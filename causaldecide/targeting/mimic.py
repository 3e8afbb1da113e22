"""The rule tree of an analysis, and its held-out profit.

Each fold is judged by a tree grown on that fold's held-out estimates, whose model saw none of its
outcomes. So the rules inherit the scheme of `cross_predict`, and no learner is refitted.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats, Ints, group_shares
from causaldecide.core.errors import check_count
from causaldecide.core.types import ColumnName
from causaldecide.data.coding import by_arm
from causaldecide.data.frames import column
from causaldecide.decision.means import Means
from causaldecide.evaluation.policies import Limited, rows_by_fold
from causaldecide.evaluation.rules import OWN_RULE, Rule
from causaldecide.evaluation.sample import Sample
from causaldecide.targeting.bands import FEWEST_ROWS, Bands, Levels, learn_bands
from causaldecide.targeting.groups import read_covariates
from causaldecide.targeting.leaves import Examples, Leaf, grow, leaf_of, turns_of
from causaldecide.targeting.source import (
    Analysed,
    known_beforehand,
    limits_of,
    require_costs,
    targeting_of,
)
from causaldecide.targeting.tree import RuleTree

# These three are for the reader: longer rules, finer cuts and smaller groups are no use by hand.
MAX_DEPTH, _CUTS, _SMALLEST_SHARE = 6, 20, 0.02
# With this many rows the smallest leaf has 200, and estimates are far less noisy than outcomes.
_GROWING_ROWS = 10_000


def rule_tree(analysis: Analysed, depth: int = 3) -> RuleTree:
    """See `Analysis.rule_tree`."""
    require_costs(analysis, "A rule tree")
    depth = check_count("depth", depth, 1, MAX_DEPTH)
    sample, limits = analysis.evaluation.sample, limits_of(analysis)
    bands, codes = banded(analysis)
    held_out = Limited.of(held_out_rule(analysis, bands, codes, depth), limits)
    rows, final = _some(np.arange(len(sample))), analysis.evaluation.rule().deployed.means
    leaves = _grow(analysis, bands, codes, rows, final, depth)
    at = leaf_of(leaves, codes)
    # The tree may have been grown on some of the rows, and its shares are printed as those of all.
    shares = group_shares(at, sample.sampling.weights, len(leaves))
    leaves = [replace(leaf, share=share) for leaf, share in zip(leaves, shares, strict=True)]
    means = Means(*_scores(sample, leaves)[:, :, at])
    printed = Limited.of(Rule("rule_tree", OWN_RULE, sample, means), limits)
    warning = f"These are the rules of targeting, which is not advised. {analysis.verdict.headline}"
    tree = RuleTree(
        bands=bands,
        leaves=leaves,
        labels=sample.study.labels,
        profit=_profits(held_out, printed, targeting_of(analysis)),
        unit=analysis.settings.unit,
        eligible=_eligibility(analysis),
        missing=sample.study.encoder.missing,
        warning=None if analysis.verdict.picks_rows else warning,
        words=sample.words,
    )
    return tree.within(limits, sample.study) if limits else tree


def _eligibility(analysis: Analysed) -> list[ColumnName | bool]:
    """For each treated arm, its column or a flag. Values given row by row do not fit new rows."""
    given, offers = analysis.settings.eligible, analysis.evaluation.sample.offers
    entries = by_arm(given, offers, "eligible", complete=False)
    return [entry if isinstance(entry, str | int | np.bool_) else True for entry in entries]


def banded(analysis: Analysed) -> tuple[list[Bands], Ints]:
    """Each covariate's bands, and the judged rows' codes with axes (covariate, row)."""
    sample, names = analysis.evaluation.sample, known_beforehand(analysis)
    bands, codes = [], np.empty((len(names), len(sample)), dtype=np.int8)
    for j, (covariate, values) in enumerate(read_covariates(sample, names)):
        learned = learn_bands(covariate, values, sample, _CUTS)
        if isinstance(learned, Levels):
            written = column(sample.study.data, covariate.name, "covariate")
            learned = learned.with_spellings(written, sample.study.encoder.missing)
        bands.append(learned)
        codes[j] = learned.codes(values)
    return bands, codes


def held_out_rule(analysis: Analysed, bands: list[Bands], codes: Ints, depth: int) -> Rule:
    """Every judged row scored by its own fold's tree."""
    model = analysis.evaluation.rule()
    sample, scored = model.sample, np.empty((2, *model.means.effect.shape))
    for fold in rows_by_fold(model):
        leaves = _grow(analysis, bands, codes, _some(fold), model.means, depth)
        scored[:, :, fold] = _scores(sample, leaves)[:, :, leaf_of(leaves, codes[:, fold])]
    return Rule("rule_tree", OWN_RULE, sample, Means(*scored), model.fold)


def _scores(sample: Sample, leaves: list[Leaf]) -> Floats:
    """The scores and the mean outcomes of a rule that follows the tree, by (treated arm, leaf)."""
    score, mean = np.array([(leaf.ecp, leaf.mean) for leaf in leaves]).transpose(1, 2, 0)
    return np.array([turns_of(leaves) if sample.units is None else score, mean])


def _some(rows: Ints) -> Ints:
    if len(rows) <= _GROWING_ROWS:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, _GROWING_ROWS, replace=False))


def _grow(
    analysis: Analysed, bands: list[Bands], codes: Ints, rows: Ints, means: Means, depth: int
) -> list[Leaf]:
    """A tree for some of the judged rows, from the estimates ``means`` for all of them."""
    rule = targeting_of(analysis).rule
    sample, taken = rule.sample, means.take(rows)
    payoff, weights = sample.payoff.take(rows), sample.sampling.weights[rows]
    ecp, spend = payoff.ecp(taken), np.broadcast_to(payoff.spend(taken), taken.effect.shape)
    offered = sum(sample.everyone(arm) for arm in rule.arms or range(len(ecp)))
    eligible = np.broadcast_to(offered, means.effect.shape)[:, rows] > 0
    # A list that is to be filled to its limit takes rows that look unprofitable too.
    lift = rule.untargeted * max(1e-9 - ecp[eligible].min(initial=0), 0)
    examples = Examples(
        codes[:, rows], weights / weights.sum(), ecp + lift, spend, taken.treated, eligible
    )
    # The same for a fold as for the whole study, so that their trees are alike.
    smallest = max(_SMALLEST_SHARE, FEWEST_ROWS / len(sample))
    leaves = grow(bands, examples, limits_of(analysis), depth, smallest)
    return [replace(leaf, ecp=leaf.ecp - lift) for leaf in leaves]


def _profits(tree: Limited, printed: Limited, model: Limited) -> pd.DataFrame:
    """A tree has the instability of the learner that it mimics, and some of its own.

    A row's own fold's tree and the printed one are two draws of that, so their difference has
    twice its variance.
    """
    sample, inherited = model.rule.sample, model.profit.instability
    added = (tree.profit.influence - printed.profit.influence) / np.sqrt(2)
    instability = np.vstack([added, inherited]) if np.ndim(inherited) else inherited
    lists = {
        "rule_tree": (
            sample.share(tree.policy),
            replace(tree.profit, learned=True, instability=instability),
        ),
        "full_model": (sample.share(model.policy), model.profit),
        "difference": (np.nan, replace(tree.profit - model.profit, instability=instability)),
    }
    return pd.DataFrame(
        {"list": name, "share": share} | sample.sampling.interval(statistic)
        for name, (share, statistic) in lists.items()
    )
