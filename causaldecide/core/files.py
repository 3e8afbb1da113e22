"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from causaldecide.core.errors import InputError


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file name; found {type(path).__name__}.")
    return Path(path).expanduser()


def check_source(path: Any) -> Path:
    source = as_path(path)
    if not source.is_file():
        problem = "is not a file" if source.exists() else "does not exist"
        raise InputError(f"{str(path)!r} {problem}. Check the name and the working folder.")
    return source


def check_destination(path: Any) -> Path:
    """The file that ``path`` leads to, if one can be written there."""
    target = as_path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {str(path)!r}: it is a folder or a device. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {str(path)!r}: its folder does not exist. Create it first.")
    if not all(os.access(p, os.W_OK) for p in (target.parent, target) if p.exists()):
        raise InputError(f"Cannot write {str(path)!r}: no permission. Choose another place.")
    return target


@contextmanager
def replacing(path: Any) -> Iterator[BinaryIO]:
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
