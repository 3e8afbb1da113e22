"""`load`: an analysis or an exported model, from a file of any format."""

from dataclasses import replace
from typing import Any

from causaldecide.api.analysis import Analysis
from causaldecide.api.fitting import judge_held_out
from causaldecide.api.model import Model
from causaldecide.api.saving import RECORDS
from causaldecide.core.errors import warn
from causaldecide.evaluation.contest import Contest
from causaldecide.learners.forest.causal_forest import CausalForest
from causaldecide.storage import archive
from causaldecide.storage.probe import predicts_as_before


def load(path: Any) -> Analysis | Model:
    """Read what `Analysis.save` or `Analysis.export` wrote. It makes the same decisions as before.

    Loading an exported model runs no code. Load a saved analysis only from a source that you
    trust, since it may hold pickled estimators and R's objects.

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
    found = archive.read(path, RECORDS)
    loaded = found.parts["model"] if found.kind == archive.MODEL else _assemble(found.parts)
    probe = found.parts["probe"]
    if probe is not None and not predicts_as_before(loaded.learner, probe):
        problem = "Its model no longer predicts what it did when it was saved."
        raise archive.refusal(path, problem, archive.remedy(found.changed))
    if found.changed:
        warn(
            f"The estimator in {str(path)!r} was saved with {found.changed}. It still gives the "
            "same estimates for a sample of rows. Refit it when you can.",
            UserWarning,
        )
    return loaded


def _assemble(parts: dict[str, Any]) -> Analysis:
    """The figures that were saved are shown as they were. Any other follows from the held-out
    estimates and the scores, with no learner refitted."""
    study, test, learner, settings = (parts[k] for k in ("study", "test", "learner", "settings"))
    for one in filter(None, (study, test)):
        one.family = one.family.shaped_by(one.y)  # Older files do not hold the shape.
    judged, figures = study if test is None else test, dict(parts["figures"])
    result = judge_held_out(judged, parts["held_out"], parts["costs"], settings, parts["scores"])
    result.notes = parts["notes"]
    if "summary" in figures:
        vars(result)["_summary"] = figures.pop("summary")
    for one in (learner, getattr(learner, "forest_", None)):
        if isinstance(one, CausalForest):
            one.study_ = study
    analysis = Analysis(
        study, test, learner, parts["held_out"], result, settings, parts["environment"]
    )
    if "verdict" in figures:
        contest = Contest(result.rule(), result.limits(**analysis.limits))
        figures["verdict"] = replace(figures["verdict"], contest=contest)
    vars(analysis).update(figures)
    return analysis
