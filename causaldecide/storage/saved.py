"""The saved analysis: a zip file whose ``manifest.json`` names the format and holds the rest."""

import importlib
import json
import warnings
import zlib
from dataclasses import fields
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

import causaldecide
from causaldecide.api.analysis import Analysis
from causaldecide.api.evaluate import evaluate
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError, warn
from causaldecide.core.files import check_source, replacing
from causaldecide.storage.archive import Reader, UnpicklingError, Writer

FORMAT = 1
_KIND = "causaldecide analysis"
_PROBE_ROWS = 200
_DAMAGE = (
    BadZipFile, zlib.error, EOFError, OSError, LookupError, ValueError, TypeError, RuntimeError,
)  # fmt: skip


def save(analysis: Analysis, path: Any) -> None:
    """See `Analysis.save`."""
    parts = {field.name: getattr(analysis, field.name) for field in fields(analysis)}
    result = parts.pop("evaluation")
    parts |= {"costs": result.costs, "scores": result.scores, "notes": result.notes}
    with replacing(path) as stream, ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        writer = Writer(archive)
        content = {name: writer.encode(part) for name, part in parts.items()}
        manifest = {
            "kind": _KIND,
            "format": FORMAT,
            "version": causaldecide.__version__,
            "pickled": writer.pickled,
            "probe": _probe(analysis).tolist() if writer.pickled else None,
            "content": content,
        }
        archive.writestr("manifest.json", json.dumps(manifest))


def load(path: Any) -> Analysis:
    """Read an analysis that `Analysis.save` wrote. It makes the same decisions as before.

    Load only files from a source that you trust: pickled estimators and R's serialised forests
    can run code.

    Examples
    --------
    >>> import tempfile
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 4000)
    >>> analysis = cd.analyze(sim.study(), sim.costs, learner=cd.TLearner(), compare=[])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     analysis.save(f"{folder}/campaign.cdz")
    ...     loaded = load(f"{folder}/campaign.cdz")
    >>> loaded.decide(sim.data).equals(analysis.decide(sim.data))
    True
    """
    source, manifest = check_source(path), {}
    refusal = f"Cannot load {str(path)!r}."
    with source.open("rb") as stream:
        try:
            with ZipFile(stream) as archive, warnings.catch_warnings(action="ignore"):
                manifest = _check_manifest(json.loads(archive.read("manifest.json")))
                reader = Reader(archive)
                parts = {name: reader.decode(node) for name, node in manifest["content"].items()}
        except InputError as error:
            raise InputError(f"{refusal} {error}") from error
        except UnpicklingError as error:
            problem = f"cannot be restored ({error.__cause__})"
            raise InputError(f"{refusal} {_tied(manifest, problem)}") from error.__cause__
        except _DAMAGE as error:
            raise InputError(
                f"{refusal} It is damaged, or is not a saved analysis ({error}). "
                "Use a file from Analysis.save or --save, and copy it again if it was cut short."
            ) from error
    analysis = _assemble(**parts)
    if changes := _changed_libraries(manifest):
        if not _predicts_as_before(analysis, manifest["probe"]):
            raise InputError(f"{refusal} {_tied(manifest, 'no longer predicts what it did')}")
        warn(
            f"The estimator in {str(path)!r} was saved with {changes}. It still gives the same "
            "estimates for a sample of the study. Refit it when you can.",
            UserWarning,
        )
    return analysis


def _check_manifest(manifest: Any) -> dict[str, Any]:
    if manifest["kind"] != _KIND:
        raise ValueError("another program's manifest")
    if manifest["format"] > FORMAT:
        raise InputError(
            f"It has format {manifest['format']}, from causaldecide {manifest['version']}; this "
            f"version reads up to format {FORMAT}. Upgrade causaldecide."
        )
    return manifest


def _assemble(costs: Any, scores: Any, notes: list[str], **parts: Any) -> Analysis:
    """Every figure follows from the held-out estimates and the scores, with no learner refitted."""
    own = parts["settings"]
    judged = parts["study"] if parts["test"] is None else parts["test"]
    result = evaluate(
        judged, parts["held_out"], costs, scores=scores, unit=own.unit, revenue=own.revenue,
        random_state=own.random_state,
    )  # fmt: skip
    result.notes, result.own_scores = notes, True
    return Analysis(evaluation=result, **parts)


def _probe(analysis: Analysis) -> Floats:
    rows = analysis.study.data
    some = rows.iloc[:: max(len(rows) // _PROBE_ROWS, 1)]
    return analysis.learner.predict(some)[["ite", "p11"]].to_numpy()


def _predicts_as_before(analysis: Analysis, before: Any) -> bool:
    try:
        return bool(np.allclose(_probe(analysis), before, rtol=0, atol=1e-7))
    except InputError:
        raise
    except Exception:  # An estimator from another version can fail in any way.
        return False


def _changed_libraries(manifest: dict[str, Any]) -> str:
    changes = []
    for library, then in manifest["pickled"].items():
        try:
            now = str(getattr(importlib.import_module(library), "__version__", ""))
        except ImportError:
            now = "not installed"
        if now != then:
            changes.append(" ".join(f"{library} {then} (here: {now})".split()))
    return ", ".join(changes)


def _tied(manifest: dict[str, Any], problem: str) -> str:
    if changes := _changed_libraries(manifest):
        fix = f"It was saved with {changes}. Install what it was saved with"
    else:
        fix = "Make the code that defines it importable"
    return f"Its estimator {problem}. {fix}, or run the analysis again."
