"""The file: a zip whose ``manifest.json`` names the format and points to everything else."""

import hashlib
import json
import struct
import zlib
from dataclasses import dataclass
from tokenize import TokenError
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import pyarrow as pa

import causaldecide
from causaldecide.core.errors import InputError
from causaldecide.core.files import as_path, check_source, replacing
from causaldecide.core.spelling import call
from causaldecide.core.types import PathLike
from causaldecide.storage.format_1 import Format1Reader
from causaldecide.storage.members import Members
from causaldecide.storage.pickles import UnpicklingError, changed_libraries
from causaldecide.storage.records import Fields
from causaldecide.storage.shapes import check_shapes
from causaldecide.storage.values import Reader, Writer

FORMAT = 4
ANALYSIS, MODEL = "causaldecide analysis", "causaldecide model"
_MANIFEST = "manifest.json"
# What code raises when it is given values of the wrong form.
MISFIT = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError)
_DAMAGE = (
    *MISFIT, BadZipFile, zlib.error, struct.error, pa.ArrowException, EOFError, OSError,
    RuntimeError, SyntaxError, TokenError,
)  # fmt: skip


def is_named_as_model(path: PathLike) -> bool:
    """Such a file is taken to hold no rows and to run no code, whatever it claims to be."""
    return as_path(path).suffix.lower() == ".cdm"


def write(path: PathLike, kind: str, parts: Fields) -> None:
    """Write named parts, whole or not at all."""
    # An analysis may hold millions of rows, so speed counts for more than size.
    level = 6 if kind == MODEL else 1
    with (
        replacing(path) as stream,
        ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=level) as archive,
    ):
        writer = Writer(archive, exporting=kind == MODEL)
        content = {name: writer.encode(part) for name, part in parts.items()}
        if kind == MODEL:
            # Better now than where the file is needed.
            check_shapes(parts["model"], "model", {}, "the content")
        manifest = {
            "kind": kind,
            "format": FORMAT,
            "version": causaldecide.__version__,
            "pickled": writer.pickled,
            "content": content,
        } | ({"digest": digest(archive, content)} if kind == MODEL else {})
        archive.writestr(_MANIFEST, json.dumps(manifest, allow_nan=False))


def digest(archive: ZipFile, content: Fields) -> str:
    """Reveals an edit that leaves a model sound but different. Anyone can compute it anew."""
    sums = {part.filename: part.CRC for part in archive.infolist() if part.filename != _MANIFEST}
    return hashlib.sha256(json.dumps([content, sums], sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Contents:
    """``changed`` names the libraries of pickled estimators whose versions differ here."""

    kind: str
    parts: Fields
    changed: str


def read(path: PathLike) -> Contents:
    """The parts of a file of any format, as the present format has them."""
    source, changed = check_source(path), ""
    with source.open("rb") as stream:
        try:
            with ZipFile(stream) as archive:
                members = Members(archive, source.stat().st_size, not is_named_as_model(path))
                manifest = _read_manifest(members)
                if manifest["kind"] == MODEL:
                    return Contents(MODEL, _read_model(members, manifest), "")
                changed = changed_libraries(manifest["pickled"])
                return Contents(ANALYSIS, _read_analysis(members, manifest), changed)
        except InputError as error:
            raise refusal(path, str(error)) from error
        except UnpicklingError as error:
            problem = f"Its estimator cannot be restored ({error.__cause__})."
            raise refusal(path, problem, remedy(changed)) from error.__cause__
        except _DAMAGE as error:
            raise damaged(path, error) from error


def _read_manifest(members: Members) -> Fields:
    members.charge(members.size(_MANIFEST))
    manifest: Fields = json.loads(members.read(_MANIFEST))
    if manifest["kind"] not in (ANALYSIS, MODEL):
        raise ValueError("another program's manifest")
    if manifest["format"] > FORMAT:
        raise InputError(
            f"It has format {manifest['format']}, from causaldecide {manifest['version']}; this "
            f"version reads up to format {FORMAT}. Upgrade causaldecide."
        )
    # Format 1 had no exports.
    if manifest["format"] not in range(1 + (manifest["kind"] == MODEL), FORMAT + 1):
        raise ValueError("no such format")
    return manifest


def _read_model(members: Members, manifest: Fields) -> Fields:
    members.trusting, content = False, manifest["content"]
    parts = {name: Reader(members).decode(content[name]) for name in ("model", "probe")}
    check_shapes(parts["model"], "model", {}, "the content")
    has_digest = manifest["format"] > 2 or "digest" in manifest
    if has_digest and manifest["digest"] != digest(members.archive, content):
        raise ValueError("it was changed after it was written")
    return parts


def _read_analysis(members: Members, manifest: Fields) -> Fields:
    if not members.trusting:
        raise InputError(
            "An exported model holds no pickle and no rows, but this is a whole analysis, which "
            "may. If you trust its source, give it a name that ends in .cdz."
        )
    if manifest["format"] == 1:
        return Format1Reader(members).parts(manifest)
    reader = Reader(members)
    return {name: reader.decode(node) for name, node in manifest["content"].items()}


def refusal(path: PathLike, *sentences: str) -> InputError:
    return InputError(" ".join([f"Cannot load {str(path)!r}.", *sentences]))


def damaged(path: PathLike, cause: Exception) -> InputError:
    return refusal(
        path,
        f"It is damaged, or is not a saved analysis or model ({cause}). Use a file from "
        f"{call('save')} or {call('export')}, and copy it again if it was cut short.",
    )


def remedy(changed: str) -> str:
    if changed:
        return (
            f"It was saved with {changed}. Open it where it was saved, or run the analysis again."
        )
    return "Use the code and the file as they were when it was saved, or run the analysis again."
