"""Every learner on several arms and on amounts, against known means; and the shared base."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import causaldecide as cd

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

GRID = pd.DataFrame({"x": ["town", "city", "farm"]})
ARMS = ["none", "call", "mail"]
# By arm and x. Rows on a farm cannot be called.
MEANS = np.array([[0.2, 0.4, 0.3], [0.7, 0.2, np.nan], [0.2, 0.8, 0.6]])


def trial(amount):
    """Each cell's outcomes average exactly its mean. Amounts are in thousands."""
    arm, x, k = np.mgrid[:3, :3, :200].reshape(3, -1)
    mean, rank = MEANS[arm, x], (k % 10 + 0.5) / 10
    y = 1000 * (mean + rank - 0.5) if amount else (rank < mean) * 1.0
    data = pd.DataFrame(
        {"x": GRID.x.to_numpy()[x], "w": np.take(ARMS, arm), "y": y, "call": (x < 2) / 3}
    )
    data = data.assign(mail=(1 - data.call) / 2)[~np.isnan(mean)].sample(frac=1, random_state=0)
    chances = {"call": "call", "mail": "mail"}
    columns = {"outcome": "y", "treatment": "w", "covariates": ["x"]}
    return cd.Study(data, **columns, control="none", propensity=chances)


def by_arm(table, name):
    return table.pivot(columns="arm", values=name)[ARMS[1:]].to_numpy().T


def check_means(learner, amount):
    study, unit = trial(amount), 1000 if amount else 1
    table, family = learner.fit(study).predict(GRID), study.family
    assert table.index.tolist() == [0, 0, 1, 1, 2, 2]
    assert np.isfinite(table.select_dtypes("float")).all(axis=None)
    np.testing.assert_allclose(table[family.treated] - table.ite, table[family.control], atol=1e-9)
    assert (table[family.control].groupby(level=0).nunique() == 1).all()
    for name, truth in (("ite", MEANS[1:] - MEANS[0]), (family.treated, MEANS[1:])):
        assert np.nanmax(np.abs(by_arm(table, name) / unit - truth)) < 0.08
    if "ite_se" in table and amount:
        # The plain error of a difference between two cells' means is 29.
        assert 15 < np.median(table.ite_se) < 45


def test_amounts_by_arm_are_found_where_an_arm_is_not_for_all(name, build):
    check_means(build(name), amount=True)


@pytest.mark.parametrize("kind", ["SLearner", "TLearner", "RLearner", "XLearner", "BART"])
def test_rates_by_arm_are_found(kind, build):
    check_means(build(kind), amount=False)


@pytest.mark.parametrize("kind", ["TLearner", "DRLearner", "CausalBoosting", "ResidualNet"])
def test_the_unit_of_an_amount_does_not_matter(kind, build):
    sim = cd.datasets.simulate("measurement", 600, n_covariates=5)
    effects = []
    for unit in (2.0**-20, 2.0**20):
        study = cd.Study(sim.data.assign(outcome=sim.data.outcome * unit), **sim.study().settings())
        effects.append(build(kind).fit(study).predict(study).ite / unit)
    np.testing.assert_allclose(*effects, atol=1e-3 * effects[0].abs().max())


def test_each_arm_s_effect_is_that_of_its_pair(build):
    study = trial(amount=True)
    learner = build("CausalTree").fit(study)
    alone = build("CausalTree").fit(study.pair(2))
    np.testing.assert_array_equal(by_arm(learner.predict(GRID), "ite")[1], alone.predict(GRID).ite)
    assert_frame_equal(learner.for_arm(" Mail").leaves(), alone.leaves())
    assert learner.leaves().groupby("arm").share.sum().to_dict() == pytest.approx(
        {"call": 1, "mail": 1}
    )
    with pytest.raises(cd.InputError, match="no treated arm 'none'"):
        learner.for_arm("none")


def test_coefficients_come_by_arm(build):
    table = build("EffectProjection", learner=cd.TLearner()).fit(trial(True)).coefficients()
    assert table.columns.tolist() == ["arm", "term", "estimate"]
    assert table.arm.unique().tolist() == ARMS[1:]


def test_a_failed_fit_names_the_arm_and_leaves_nothing_behind(build):
    study = trial(amount=False)
    learner = build("CausalTree").fit(study).set_params(max_leaves=1)
    with pytest.raises(cd.InputError, match="Comparing 'call' with the control: max_leaves"):
        learner.fit(study)
    with pytest.raises(cd.InputError, match="not fitted"):
        learner.predict(GRID)


@pytest.mark.parametrize("kind", ["XLearner", "CausalBoosting", "EffectProjection"])
def test_a_generator_is_drawn_from_once(kind, build):
    study = cd.datasets.simulate("confounded", 400, n_covariates=5).study()
    given, same = np.random.default_rng(3), np.random.default_rng(3)
    seed = int(same.random() * 2**32)
    drawn, plain = (build(kind, random_state=state).fit(study) for state in (given, seed))
    assert_frame_equal(drawn.predict(study), plain.predict(study), check_exact=True)
    assert given.random() == same.random()


def test_threads_do_not_change_predictions(build):
    sim = cd.datasets.simulate("smooth", 45_000, n_covariates=5)
    learner = build("TLearner", n_jobs=2).fit(cd.Study(sim.data[:500], **sim.study().settings()))
    table = learner.predict(sim.data)
    assert_frame_equal(learner.set_params(n_jobs=1).predict(sim.data), table, check_exact=True)
    assert_frame_equal(learner.predict(sim.data[-3:]), table[-3:])
