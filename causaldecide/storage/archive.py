"""The file: a zip whose ``manifest.json`` names the format and points to everything else."""

import importlib
import json
import warnings
import zlib
from dataclasses import dataclass
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import causaldecide
from causaldecide.core.errors import InputError
from causaldecide.core.files import check_source, replacing
from causaldecide.core.spelling import call
from causaldecide.storage.format_1 import Format1Reader
from causaldecide.storage.records import Records
from causaldecide.storage.values import Reader, UnpicklingError, Writer

FORMAT = 2
ANALYSIS, MODEL = "causaldecide analysis", "causaldecide model"
_DAMAGE = (
    BadZipFile, zlib.error, EOFError, OSError, LookupError, ValueError, TypeError, RuntimeError,
)  # fmt: skip


def write(path: Any, kind: str, parts: dict[str, Any], records: Records) -> None:
    """Write named parts, whole or not at all."""
    level = 6 if kind == MODEL else 1
    with (
        replacing(path) as stream,
        ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=level) as archive,
    ):
        writer = Writer(archive, records, exporting=kind == MODEL)
        content = {name: writer.encode(part) for name, part in parts.items()}
        manifest = {
            "kind": kind,
            "format": FORMAT,
            "version": causaldecide.__version__,
            "pickled": writer.pickled,
            "content": content,
        }
        archive.writestr("manifest.json", json.dumps(manifest, allow_nan=False))


@dataclass(frozen=True)
class Contents:
    """``changed`` names the libraries of pickled estimators whose versions differ here."""

    kind: str
    parts: dict[str, Any]
    changed: str


def read(path: Any, records: Records) -> Contents:
    """The parts of a file of any format, as the present format has them."""
    source, manifest = check_source(path), {}
    with source.open("rb") as stream:
        try:
            with ZipFile(stream) as archive, warnings.catch_warnings(action="ignore"):
                manifest = _check_manifest(json.loads(archive.read("manifest.json")))
                # Whatever a file named as a model claims to be, opening it runs no code.
                trusting = manifest["kind"] == ANALYSIS and source.suffix.lower() != ".cdm"
                if manifest["format"] == 1:
                    parts = Format1Reader(archive, records, trusting).parts(manifest)
                else:
                    reader = Reader(archive, records, trusting)
                    parts = {
                        name: reader.decode(node) for name, node in manifest["content"].items()
                    }
        except InputError as error:
            raise refusal(path, str(error)) from error
        except UnpicklingError as error:
            problem = f"Its estimator cannot be restored ({error.__cause__})."
            raise refusal(path, problem, remedy(_changed_libraries(manifest))) from error.__cause__
        except _DAMAGE as error:
            raise refusal(
                path,
                f"It is damaged, or is not a saved analysis or model ({error}). Use a file from "
                f"{call('save')} or {call('export')}, and copy it again if it was cut short.",
            ) from error
    return Contents(manifest["kind"], parts, _changed_libraries(manifest) if trusting else "")


def refusal(path: Any, *sentences: str) -> InputError:
    return InputError(" ".join([f"Cannot load {str(path)!r}.", *sentences]))


def remedy(changed: str) -> str:
    if changed:
        return f"It was saved with {changed}. Install those, or run the analysis again."
    return "Make the code that saved it importable, or run the analysis again."


def _check_manifest(manifest: Any) -> dict[str, Any]:
    if manifest["kind"] not in (ANALYSIS, MODEL):
        raise ValueError("another program's manifest")
    if manifest["format"] > FORMAT:
        raise InputError(
            f"It has format {manifest['format']}, from causaldecide {manifest['version']}; this "
            f"version reads up to format {FORMAT}. Upgrade causaldecide."
        )
    return manifest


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
