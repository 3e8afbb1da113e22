"""Could each row have had each arm, going by its covariates?

A small tree on half of the rows looks for a region in which an arm is all but absent, and the other
half says whether it is. The tree sees each covariate, and a linear score of them all.
"""

import numpy as np

from causaldecide.core.arrays import Bools, Floats
from causaldecide.core.spelling import argument
from causaldecide.data.audit.baseline import Baseline
from causaldecide.data.audit.pattern import OFF_LIST_RATE, PLAINLY_ABSENT
from causaldecide.data.audit.unused import campaign_advice
from causaldecide.data.finding import Finding
from causaldecide.data.observations import Observations

# A smaller region is left to the intervals, which widen for rows that an arm seldom reaches.
_LEAST_SHARE = 0.08
# At this fraction of its usual rate an arm is absent even at the foot of a gentle slope.
_VOID_RATE = 0.004
# A cut must gain this deviance, which noise seldom does even among many covariates.
_CUT_DEVIANCE = 24
# A tree on these finds any large region, in a small part of the time of a fit.
_MOST_ROWS, _MOST_COLUMNS = 5000, 30


def question_overlap(study: Observations, baseline: Baseline) -> None:
    """Chances that were declared row by row are taken as they are."""
    sample, by_row = baseline.sample, np.ptp(baseline.designed, axis=1).any()
    if not baseline.confounded or (study.chances_are_given and by_row):
        return
    chances = _held_out_chances(baseline)
    for arm in reversed(range(sample.n_arms)):
        # Blocks that lack the arm have been dealt with.
        possible = baseline.designed[arm] > 0
        if (region := _region(chances[arm], sample.in_arm[arm], possible)) is None:
            continue
        column = baseline.covariate_names[int(baseline.imbalance_by_column.argmax())]
        rates = [sample.in_arm[arm, rows].mean() for rows in (region, possible & ~region)]
        message = (
            f"There is no overlap: {region.mean():.0%} of the rows had next to no chance of being "
            f"{study.arm_names[arm]} ({rates[0]:.1%} of them were, and {rates[1]:.0%} of the "
            f"rest), so their effect cannot be estimated. {column!r} does most to set them apart."
        )
        remedy = f"Leave out any covariate recorded after treatment. {campaign_advice()}"
        if study.n_arms > 2 and arm > 0:
            remedy += (
                f" If they were not eligible for this arm, give each arm's chance in "
                f"{argument('propensity')}, or name their groups in {argument('strata')}."
            )
        study.record(Finding("overlap", column, message, remedy))
        return


def _region(chance: Floats, in_arm: Bools, possible: Bools) -> Bools | None:
    """The rows beyond a cliff in an arm's chance, or those that it never reaches.

    Ordinary confounding also leaves some rows a low chance, but many more on the slope between.
    """
    usual = np.quantile(chance[possible], 0.95)
    low, high = possible & (chance <= 3 * OFF_LIST_RATE * usual), possible & (chance > 0.75 * usual)
    cliff = high.sum() >= (possible & ~low & ~high).sum()
    void = possible & (chance <= _VOID_RATE * usual)
    for rows, rate in ((low & cliff, OFF_LIST_RATE), (void, _VOID_RATE)):
        expected = rows.sum() * usual
        large = rows.mean() >= _LEAST_SHARE and expected >= 2 * PLAINLY_ABSENT
        # A cut learnt on other rows may lie a row or two off.
        if large and in_arm[rows].sum() <= rate * expected + 1:
            return rows
    return None


def _held_out_chances(baseline: Baseline) -> Floats:
    """Each row's chance of each arm by the other half's tree."""
    from sklearn.tree import DecisionTreeClassifier

    sample, x = baseline.sample, baseline.x
    strongest = np.argsort(-baseline.imbalance_by_column)[:_MOST_COLUMNS]
    place = np.random.default_rng(0).permutation(len(sample))
    chances = np.zeros(sample.in_arm.shape)
    for held_out in (place % 2 == 0, place % 2 == 1):
        training = ~held_out & (place < 2 * _MOST_ROWS)
        scores = baseline.regression(sample.in_arm.astype(float), training)
        features = np.column_stack([x[:, strongest], *scores[sample.n_arms == 2 :]])
        bits = _CUT_DEVIANCE / (2 * np.log(2) * training.sum())
        tree = DecisionTreeClassifier(
            criterion="entropy", min_impurity_decrease=bits, random_state=0
        )
        tree.fit(features[training], sample.arm[training])
        chances[np.ix_(tree.classes_, held_out)] = tree.predict_proba(features[held_out]).T
    return chances
