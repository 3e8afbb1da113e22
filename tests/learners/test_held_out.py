from typing import ClassVar

import numpy as np
import pytest

import causaldecide as cd
from causaldecide.learners.held_out import cross_predict_each
from causaldecide.nuisance import cross_fitting


class Watched(cd.TLearner):
    trained_on: ClassVar = []

    def _fit(self, study):
        self.trained_on.append(set(study.index))
        super()._fit(study)


@pytest.mark.parametrize("scheme", ["auto", "kfold"])
def test_each_model_sees_only_the_folds_its_scheme_allows(scheme):
    study = cd.datasets.simulate("clustered", 600, n_covariates=5).study()
    Watched.trained_on.clear()
    table = cd.cross_predict(Watched(), study, scheme=scheme)
    fold = table["fold"]
    allowed = (
        [fold != k for k in range(5)] if scheme == "kfold" else [fold < k for k in range(1, 5)]
    )
    assert Watched.trained_on == [set(table.index[rows]) for rows in allowed]
    assert table["ite"].isna().equals((fold == 0) & (scheme == "auto"))
    assert (fold.groupby(study.clusters).nunique() == 1).all()


def test_fold_labels_must_keep_clusters_whole():
    study = cd.datasets.simulate("clustered", 600, n_covariates=5).study()
    with pytest.raises(cd.InputError, match="split .* clusters"):
        cd.cross_predict(cd.TLearner(), study, folds=np.arange(600) % 3)


def test_nuisance_fits_are_shared_only_on_the_same_rows(monkeypatch):
    sizes, fit = [], cross_fitting._default_models
    monkeypatch.setattr(
        cross_fitting,
        "_default_models",
        lambda study, *rest: sizes.append(len(study)) or fit(study, *rest),
    )
    study = cd.datasets.simulate("smooth", 600, n_covariates=5).study(propensity="randomized")
    forest = cd.CausalForest(num_trees=20)
    cross_predict_each({"a": forest, "b": cd.Stack(forest)}, study, folds=3)
    cd.outcome_scores(study)
    forest.set_params(random_state=0).fit(study)
    assert sizes == [200, 400, 600]
