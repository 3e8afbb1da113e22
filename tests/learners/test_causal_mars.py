import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.learners.trees import causal_mars


@settings(max_examples=10)
@given(seed=st.integers(0, 10_000))
def test_each_forward_step_is_the_best_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    lines = np.column_stack([np.ones(200), rng.normal(size=(200, 2))])
    hinges = causal_mars._candidates(lines)
    values, u = causal_mars._hinge_values(lines, hinges), rng.choice([-0.3, 0.7], 200)
    y = u * lines[:, 1] * (1 + lines[:, 2]) + rng.normal(size=200)
    chosen = causal_mars._forward(values.astype(np.float32), hinges[:, 0], y, u, 4, 2)

    def gain(terms, new):
        design = (values[terms].prod(axis=1) * u).T
        both = np.column_stack([values[list(new)].prod(axis=0) * u, y])
        free, left = (both - design @ np.linalg.lstsq(design, both)[0]).T
        return (free @ left) ** 2 / (free @ free + causal_mars._RIDGE * np.mean(u * u))

    assert len(chosen) == 5
    for k in range(1, 5):
        stems = [second for first, second in chosen[:k] if first == 0]
        pairs = [(s, h) for s in stems for h in range(len(hinges)) if hinges[s, 0] != hinges[h, 0]]
        assert gain(chosen[:k], chosen[k]) > 0.99 * max(gain(chosen[:k], pair) for pair in pairs)


def test_a_product_is_found_among_many_columns(rng, make_study):
    data = pd.DataFrame(rng.normal(size=(4000, 40))).add_prefix("x")
    effect = np.clip(0.5 * data.x33.clip(lower=0) * data.x37.clip(lower=0), 0, 0.8)
    data["w"] = rng.integers(2, size=len(data))
    data["y"] = rng.random(len(data)) < 0.1 + data.w * effect
    study = make_study(data, propensity=0.5)
    errors = [
        (learner.fit(study).predict(data).ite - effect).std()
        for learner in (cd.CausalMARS(num_bags=6, max_degree=d, random_state=1) for d in (1, 2))
    ]
    assert errors[1] < 0.7 * errors[0]
