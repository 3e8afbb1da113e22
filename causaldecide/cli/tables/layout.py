"""The formats that file names stand for, and the options that say how a file is laid out."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from causaldecide.core.errors import InputError, check_choice, check_count, listing

WRITTEN = {
    ".csv": "text", ".tsv": "text", ".txt": "text",
    ".csv.gz": "text", ".tsv.gz": "text", ".txt.gz": "text",
    ".parquet": "parquet", ".pq": "parquet", ".xlsx": "workbook",
}  # fmt: skip
READ = WRITTEN | {
    ".xlsm": "workbook", ".xls": "workbook", ".xlsb": "workbook", ".ods": "workbook",
    ".dta": "statistical", ".sav": "statistical", ".zsav": "statistical",
    ".sas7bdat": "statistical", ".xpt": "statistical",
}  # fmt: skip


def format_of(path: Path, formats: dict[str, str]) -> str:
    for ending, kind in formats.items():
        if path.name.lower().endswith(ending):
            return kind
    raise InputError(f"{str(path)!r} must end in one of {listing(formats, len(formats))}.")


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@dataclass(frozen=True)
class Layout:
    """What the user says about a file. None leaves it to the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int = 0
    sheet: str | None = None

    def __post_init__(self) -> None:
        check_count("--skip-rows", self.skip_rows)
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        check_choice("--decimal", self.decimal or ".", (".", ","))
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise InputError(
                f"--separator must be one character or 'tab'; found {self.separator!r}."
            )
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding!r} is unknown. Try cp1252 or utf-16."
            ) from None

    def separator_for(self, path: Path) -> str:
        """The one given, or else the one that the file's name stands for."""
        return self.separator or ("\t" if ".tsv" in map(str.lower, path.suffixes[-2:]) else ",")
