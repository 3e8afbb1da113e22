import numpy as np
import pandas as pd

from causaldecide.datasets import simulate_madelon


def test_the_stated_probabilities_are_the_true_ones():
    sim = simulate_madelon(100_000, effect=0.1, random_state=1)
    assert sim.data["treated"].sum() == 50_000
    assert abs(sim.truth["ite"].mean() - 0.1) < 0.005
    for arm, name in ((1, "p11"), (0, "p10")):
        rows = sim.data["treated"] == arm
        chance = sim.truth.loc[rows, name]
        errors = (sim.data.loc[rows, "outcome"] - chance).groupby(pd.cut(chance, 5), observed=True)
        assert (np.abs(errors.mean() / errors.sem()) < 4).all()


def test_a_seed_gives_the_same_rows():
    first = simulate_madelon(50, random_state=3).data
    assert first.equals(simulate_madelon(50, random_state=3).data)
    assert not first.equals(simulate_madelon(50, random_state=4).data)
