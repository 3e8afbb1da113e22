"""The types, shapes and index ranges of all that an export may hold. `shapes` gives the notation.

Names are the stored ones. ``Arm`` counts the control. ``Feature`` and ``Filled`` are the widths of
`Encoder.encode` and `Encoder.fill`.
"""

import numpy as np

from causaldecide.data.covariates import MAX_LEVEL_COLUMNS
from causaldecide.storage.shapes import Layout, Record, Sizes, Step
from causaldecide.storage.soundness import (
    are_sound_bins,
    are_sound_chains,
    are_sound_splits,
    are_trees,
    is_distribution,
    is_sound_regression,
)

_LINK = "'logit'|'log'|'identity'"
_OUTCOME = "default-models|amount-models"
_COSTS = "none|cost-benefit|{}cost-benefit"


def _learner(*fitted: Step) -> Layout:
    """A learner holds either its ``fitted`` fields or, in ``pairs_``, a copy of itself per arm."""

    def sizes(learner: Record, outer: Sizes) -> Sizes | bool:
        encoder = learner.encoder_.built
        width, arms = len(encoder.features), len(learner.labels_)
        # One inside another is given the outer one's columns.
        if outer.get("Feature", width) != width or arms < 2:
            return False
        return {"Feature": width, "Filled": len(encoder.filled_features), "Arm": arms}

    shared = "encoder_:encoder family_:family labels_:[]label n_jobs:none|int seed_:none|int"
    pairs = f"pairs_:[Arm-1]record control_:none|{_OUTCOME}"
    return [shared, sizes, pairs, *fitted]


def _filled(record: Record, _: Sizes) -> Sizes:
    return {"Filled": len(record.encoder.built.filled_features)}


def _terms(record: Record, _: Sizes) -> Sizes:
    return {"Term": record.basis.built.width}


_MODELS: dict[str, Layout] = {
    "model": [
        "learner:record marginals:[column]number-marginal|label-marginal words:words",
        lambda r, n: {"Arm": len(r.learner.labels_), "Column": n["column"]},
        f"costs:{_COSTS} studied_costs:{_COSTS} evidence:none|evidence",
        "revenue:label effects:none|number-marginal",
        "action:'target'|'treat_all'|'treat_none' arm:label defaults:{}label|{}label",
        lambda r, _: (
            [marginal.name for marginal in r.marginals[: len(r.learner.encoder_.covariates)]]
            == r.learner.encoder_.built.names
        ),
        lambda r, _: r.evidence is None or r.studied_costs is not None,
    ],
    "words": ["row:str rows:str outcome:str currency:str want:none|'more'|'fewer'"],
    "family": ["name:str low:real high:real treated:str control:str", f"link:{_LINK}"],
    "encoder": [
        "covariates:[]numeric|category",
        lambda r, _: isinstance(r.missing, frozenset) and all(type(k) is str for k in r.missing),
    ],
    "numeric": [
        "name:label median:float gaps:bool low:real high:real",
        lambda r, _: r.low <= r.high,
    ],
    "category": [
        "name:label levels:[level]label positions:{}int<level unknown:int<level",
        lambda _, n: n["level"] <= MAX_LEVEL_COLUMNS + 1,
    ],
    "number-marginal": [
        "name:label blank:float values:float(point) shares:float(point) low:real high:real",
        "usual:float(usual) coarse:bool magnitude:float(quartile) rows:int whole:none|float",
        lambda r, n: is_distribution(r.blank, r.shares) and n["quartile"] in (0, 3) and r.rows > 0,
    ],
    "label-marginal": [
        "name:label blank:float values:[label]label shares:float(label) rows:int rare:float",
        lambda r, _: is_distribution(r.blank, r.shares) and r.rows > 0 and 0 <= r.rare <= 1,
    ],
}

_FORECASTS: dict[str, Layout] = {
    "evidence": [
        "basis:error-basis degrees:real shared:float rare:int long_tailed:bool",
        lambda r, _: {"Term": r.basis.terms.shape[1]},
        "arms:[Arm-1]arm-evidence",
        lambda r, _: len({(len(arm.noise), len(arm.edges)) for arm in r.arms}) == 1,
    ],
    "error-basis": [
        "column:int(piece)<Column kind:int(piece)<3 start:float(piece) end:float(piece)",
        "centre:float(piece) terms:int(2,term) group:int(term)",
        lambda r, n: np.all((r.terms >= -1) & (r.terms < n["piece"])),
    ],
    "arm-evidence": [
        "edges:float(edge) centre:float(3) noise:real(Response,Response) mean_variance:real",
        "events:real(Response,3) untested:float(Term+1) segments:error-fit",
        lambda _, n: n["Response"] in (2, 3),
        lambda _, n: {"basis": n["Term"], "Term": 4 + n["edge"] + 2 * (n["Arm"] > 2)},
        "typical:real(basis,Term) calibration:error-fit",
    ],
    "error-fit": ["coefficients:real(Response,Term) covariance:real(Term,Term)"],
}

_FORESTS: dict[str, Layout] = {
    "anchor": _learner("model_:anchor-model"),
    "causal-forest": _learner("model_:anchored-forests|plain-forests|shape-forests"),
    "stack": _learner(
        "forest_:causal-forest constant_:float(Arm-1) shares_:float(Arm-1) weights_:{}float",
        "boosting_:[Arm-1][]boosted-trees",
    ),
    "anchor-model": [
        "bins:anchor-bins",
        lambda r, _: {"Covariate": len(r.bins.first), "Counts": np.diff(r.bins.start.astype(int))},
        "mean:anchor-regression",
        lambda r, _: {"Draw": len(r.mean.forms)},
        "size:none|anchor-regression smearing:none|float(Arm,Draw)",
        "refunds:none|anchor-regression refund_size:float arm_errors:none|float(Arm,Draw)",
        lambda r, _: (r.size is None) == (r.smearing is None),
    ],
    "anchor-bins": [
        "first:int(covariate) width:int(covariate)<Feature+1 upper:real(bin)",
        "share:float(bin) start:int(covariate+1)<bin+1",
        are_sound_bins,
    ],
    "anchor-regression": [
        "link:anchor-link forms:int(Draw)<3 loadings:float(pattern,Arm) values:float(value)",
        "covariate:int(factor)<Covariate start:int(factor+1)<value+1",
        "terms:int(term,4) sizes:float(term)",
        is_sound_regression,
    ],
    "anchor-link": [f"name:{_LINK} centre:float slope:float highest:real lowest:real"],
    "anchored-forests": ["anchor:anchor-model corrections:{}forest-correction"],
    "forest-correction": [
        "features:forest-features values:float(Leaf,Arm) mixing:float(Arm,Arm) weight:float",
        lambda r, _: {"Feature": len(r.features.columns) + len(r.features.readings)},
        "splits:grf-splits moments:float(Arm,Arm)",
    ],
    "forest-features": ["columns:int(column)<Feature readings:float(reading,Arm)"],
    "plain-forests": ["effect:grf-trees level:grf-trees shares:float(Arm) binary:bool"],
    "grf-trees": [
        "moments:real(Leaf,size,size+1) splits:grf-splits group:int",
        lambda r, n: 0 < n["size"] <= n["Arm"] and 0 < r.group <= len(r.splits.roots),
    ],
    "grf-splits": [
        "threshold:real(node) missing_left:bool(node) column:int(node)<Feature left:int(node)<node",
        "leaf:int(node)<Leaf roots:int(tree)<node depths:int(tree)<node",
        are_sound_splits,
    ],
    # The default forest of format 1.
    "shape-stack": _learner(
        "forest_:causal-forest weights_:{}float boosting_:[][]boosted-trees",
        "anchor_:shape-anchor constant_:float|float(Arm-1) shares_:float(Arm-1)",
    ),
    "shape-forests": [
        "anchor:shape-anchor baseline:grf-trees kept:int(kept)<Feature typical:float(2)",
        lambda _, n: {"Feature": n["kept"]},
        "effect:grf-trees",
    ],
    "shape-anchor": [
        "logits:default-models columns:int(Column)<Filled quantiles:float(Column,bin)",
        "shapes:[2]shapes",
    ],
    "shapes": ["columns:int(term,3) values:float(term,256) coefficients:float(2,draw,term)"],
}

_REGRESSIONS: dict[str, Layout] = {
    "arm-regressions": [
        f"design:design link:{_LINK} ceiling:real floor:float",
        lambda r, n: {"term": len(r.design.names), "all": len(r.design.names) * n["Arm"]},
        "coefficients:float(Arm,term) covariance:real(all,all)",
    ],
    "design": ["columns:int(line)<Filled center:float(line) scale:float(line) names:[line+1]str"],
    "default-models": [
        "encoder:encoder", _filled, "basis:basis", _terms, "additives:[]additive",
        # The trees also see the additive model's mean, and the arm.
        lambda _, n: {"Filled": n["Filled"] + n["Arm"] + 1},
        "trees:[]boosted-trees",
    ],
    "amount-models": [
        "chance:none|default-models size:default-models center:float scale:float low:real high:real"
    ],
    "arm-chances": ["pairs:[]default-models"],
    "chance": ["constant:real models:none|default-models|arm-chances"],
    "basis": [
        "columns:int(line)<Filled low:float(line) high:float(line) center:float(line)",
        "scale:float(line) bent:int(bent)<line lines:real(bent,4,2)",
        "knots:[bent]float(?) quantiles:[bent]float(?)",
        lambda r, _: [len(knots) for knots in r.knots] == [len(levels) for levels in r.quantiles],
    ],
    "additive": [
        f"steps:float(step,3) pairs:int(pair,2)<Term+step link:{_LINK}",
        "coefficients:float(Term+step+pair,arm)",
        lambda r, n: np.isin(r.steps[:, 0], range(n["Term"])).all() and n["arm"] <= n["Arm"],
    ],
    "boosted-trees": [
        "base:float threshold:real(node) value:float(node) feature:int(node)<Filled",
        "roots:int(tree)<node left:int(node)<node right:int(node)<node",
        lambda r, _: are_trees(r.roots, r.left, r.right),
    ],
    "effect-model": [
        "encoder:encoder", _filled, "basis:basis", _terms,
        "logit:additive reach:float trees:none|boosted-trees",
    ],
    "tree-effect": ["encoder:encoder", _filled, "trees:boosted-trees"],
    "linear-effect": [
        "encoder:encoder", _filled, "columns:int(line)<Filled intercept:float slopes:float(line)",
    ],
    "crossed-effects": ["treated:effect-model control:effect-model chance:chance"],
    "splines": [
        "encoder:encoder", _filled, "basis:basis", _terms,
        "hinges:float(hinge,3) factors:int(term,degree)<hinge coefficients:float(term)",
        lambda r, n: np.isin(r.hinges[:, 0], range(n["Term"])).all(),
    ],
}  # fmt: skip


def _effect_learner(effect: str, *more: str) -> Layout:
    return _learner(f"effect_:{effect} outcome_:{_OUTCOME}", *more)


_META = "dr-learner modified-covariate r-learner residual-learner transformed-outcome"
_LINEAR = _learner("regressions_:arm-regressions")
_BAYES = _learner("chance_:chance share_:float chains_:[]str", are_sound_chains)
_NETWORK = _learner("basis_:basis offset_:float scale_:float blocks_:{}[]float(net,?,?)")
_LEARNERS: dict[str, Layout] = dict.fromkeys(_META.split(), _effect_learner("effect-model")) | {
    "x-learner": _effect_learner("crossed-effects"),
    "effect-projection": _effect_learner("linear-effect"),
    "causal-boosting": _effect_learner("tree-effect"),
    "causal-mars": _effect_learner("splines"),
    "causal-tree": _effect_learner("tree-effect", "rules_:[leaf]str leaf_figures_:real(leaf,5)"),
    "s-learner": _LINEAR,
    "t-learner": _LINEAR,
    "bart": _BAYES,
    "bayesian-causal-forest": _BAYES,
    "dragon-net": _NETWORK,
    "residual-net": _NETWORK,
}

LAYOUTS = _MODELS | _FORECASTS | _FORESTS | _REGRESSIONS | _LEARNERS
