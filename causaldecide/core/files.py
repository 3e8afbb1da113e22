"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from causaldecide.core.errors import InputError
from causaldecide.core.spelling import kind_of

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file name; found {kind_of(path)}.", argument="path")
    return Path(path).expanduser()


def check_source(path: PathLike) -> Path:
    source = as_path(path)
    if not source.is_file():
        problem = "is not a file" if source.exists() else "does not exist"
        raise InputError(f"{str(path)!r} {problem}. Check the name and the working folder.")
    return source


def check_destination(path: PathLike) -> Path:
    """The file that ``path`` leads to, if one can be written there."""
    target = as_path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {str(path)!r}: it is a folder or a device. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {str(path)!r}: its folder does not exist. Create it first.")
    if not all(os.access(p, os.W_OK) for p in (target.parent, target) if p.exists()):
        raise InputError(f"Cannot write {str(path)!r}: no permission. Choose another place.")
    return target


def check_outputs(inputs: Iterable[PathLike | None], outputs: Iterable[PathLike | None]) -> None:
    """Before any work, so that none is lost. None stands for a file that was not asked for."""
    taken = [as_path(path).resolve() for path in inputs if path]
    for path in [path for path in outputs if path]:
        target = check_destination(path)
        # samefile also sees through a file system that ignores case.
        if any(
            target == t or (target.exists() and t.exists() and target.samefile(t)) for t in taken
        ):
            raise InputError(
                f"Writing {str(path)!r} would overwrite another of this command's files."
            )
        taken.append(target)


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A new file that takes the place of ``path`` only once it is complete."""
    target = check_destination(path)
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
