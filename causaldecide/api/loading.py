"""`load`: an analysis or an exported model, from a file of any format."""

import pandas as pd

from causaldecide.api.analysis import Analysis
from causaldecide.api.fitting import add_final_estimates, judge_held_out
from causaldecide.api.large_scores import scores_from
from causaldecide.api.model import Model
from causaldecide.core.errors import warn
from causaldecide.core.types import PathLike
from causaldecide.data.provenance import TrainingRecord
from causaldecide.data.study import Study
from causaldecide.decision.costs import cost_columns
from causaldecide.learners.forest.causal_forest import CausalForest
from causaldecide.learners.held_out import point_estimates
from causaldecide.nuisance.cross_fitting import restore_fits
from causaldecide.nuisance.scores import Scores
from causaldecide.storage import archive, format_2
from causaldecide.storage.probe import predicts_as_before
from causaldecide.storage.records import Fields


def load(path: PathLike) -> Analysis | Model:
    """Read what `Analysis.save` or `Analysis.export` wrote. It makes the same decisions as before.

    Loading an exported model runs no code, and checks all that it holds. Load a saved analysis only
    from a source that you trust, since it may hold pickled estimators and R's objects.

    Examples
    --------
    >>> import tempfile
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 4000)
    >>> analysis = cd.analyze(sim.study(), sim.costs, learner=cd.TLearner(), compare=[])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model = load(analysis.export(f"{folder}/campaign.cdm"))
    >>> model.decide(sim.data).equals(analysis.decide(sim.data))
    True
    """
    contents = archive.read(path)
    parts, changed = contents.parts, contents.changed
    loaded = parts["model"] if contents.kind == archive.MODEL else _assemble(parts)
    try:
        # Format 1 had a probe only for a pickled estimator.
        unprobed = isinstance(loaded, Analysis) and parts["probe"] is None
        unchanged = unprobed or predicts_as_before(loaded.learner, parts["probe"])
        if isinstance(loaded, Model) and loaded.costs is not None:
            loaded.columns()  # This reads its costs and its options for `decide`.
    except Exception as error:
        # An estimator from another version can fail in any way. Otherwise only some errors are
        # the file's fault, among them those of stochtree's reader.
        if changed:
            problem = f"Its estimator no longer predicts ({type(error).__name__}: {error})."
            raise archive.refusal(path, problem, archive.remedy(changed)) from error
        if isinstance(error, archive.MISFIT) or str(error).startswith("[json.exception"):
            raise archive.damaged(path, error) from error
        raise
    if not unchanged:
        problem = "Its model no longer predicts what it did when it was saved."
        raise archive.refusal(path, problem, archive.remedy(changed))
    if changed:
        warn(
            f"The estimator in {str(path)!r} was saved with {changed}. It still gives the "
            "same estimates for a sample of rows. Refit it when you can.",
            UserWarning,
        )
    return loaded


def _assemble(parts: Fields) -> Analysis:
    """The figures that were saved are shown as they were. Any other follows from the held-out
    estimates and the scores, with no learner refitted."""
    study, test, learner, settings = (parts[k] for k in ("study", "test", "learner", "settings"))
    for part in filter(None, (study, test)):
        part.family = part.family.shaped_by(
            part.outcome_sample
        )  # Older files do not hold the shape.
    judged, figures = study if test is None else test, dict(parts["figures"])
    if (fold_models := parts.get("fold_models")) is not None:
        parts["held_out"] = _restore_tables(parts)
    if settings.revenue is not None:
        _restore_revenue_means(judged.with_covariates(cost_columns(parts["costs"])), parts)
    evaluation = judge_held_out(
        judged, parts["held_out"], parts["costs"], settings, parts["scores"]
    )
    evaluation.notes = parts["notes"]
    if "summary" in figures:
        vars(evaluation)["_summary"] = figures.pop("summary")
    for forest in (learner, getattr(learner, "forest_", None)):
        if isinstance(forest, CausalForest):
            forest.study_ = learner._learns_from(study)
    analysis = Analysis(
        study, test, learner, parts["held_out"], evaluation, settings, parts["environment"],
        fold_models,
    )  # fmt: skip
    if "verdict" in figures:
        limits = evaluation.limits(**analysis.limits)
        figures["verdict"] = figures["verdict"].restored(evaluation.rule(), limits)
    vars(analysis).update(figures)
    return analysis


def _restore_tables(parts: Fields) -> dict[str, pd.DataFrame]:
    """A large study's held-out estimates and the means behind its scores, from their models."""
    study, learner, seed = parts["study"], parts["learner"], parts["settings"].random_state
    learner.training_ = TrainingRecord.of(study)
    restore_fits(study.with_covariates(cost_columns(parts["costs"])), seed, parts["score_models"])
    tables = parts["held_out"] | parts["fold_models"].tables(study)
    if parts["held_out"][deciding := next(iter(tables))] is None:
        add_final_estimates(tables[deciding], point_estimates(learner, study), study)
    if "outcome_model" not in parts["score_models"]:
        parts["scores"] = scores_from(tables[deciding], study, seed)
    return tables


def _restore_revenue_means(study: Study, parts: Fields) -> None:
    """Put them where `Scores.of_column` looks, so that no model of revenue is fitted again."""
    name, seed = parts["settings"].revenue, parts["settings"].random_state
    if (means := parts.get("revenue_means")) is None:
        expected = Scores.read(study, parts["scores"]).expected
        means = format_2.revenue_means(study, study.numbers(name, "revenue"), expected, seed)
    study.remember(("expected column", name, seed), lambda: means)
