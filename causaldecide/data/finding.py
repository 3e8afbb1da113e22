"""`Finding`: something that the audit saw in a study, and what became of it."""

from dataclasses import dataclass, replace

from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName

KINDS = ("units", "blocks", "assignment", "campaign", "leak", "overlap", "outlier")


@dataclass(frozen=True)
class Finding:
    """One answer to a question of the audit.

    Attributes
    ----------
    kind, column
        What was seen, from `KINDS`, and in which column, if in one.
    message, remedy : str
        The facts, and each way forward.
    status : str
        ``"open"`` stops every fit. ``"corrected"`` has changed the study, ``"noted"`` is allowed
        for by the intervals, and ``"accepted"`` was overruled by the user.
    """

    kind: str
    column: ColumnName
    message: str
    remedy: str = ""
    status: str = "open"

    @property
    def name(self) -> str:
        """What ``accept=`` calls it. The kind alone overrules all findings of that kind."""
        return self.kind if self.column is None else f"{self.kind}:{self.column}"

    @property
    def text(self) -> str:
        """The message with all that the reader can still do about it."""
        if self.status == "accepted":
            return f"{self.message} This was overruled by {argument('accept', self.name)}."
        overrule = f"To overrule this, pass {argument('accept', self.name)}."
        sentences = [self.message, self.remedy, overrule * (self.status != "noted")]
        return " ".join(filter(None, sentences))

    def unless_in(self, accept: list[str]) -> Finding:
        overruled = self.name in accept or self.kind in accept
        return replace(self, status="accepted") if overruled else self

    def stop(self) -> None:
        """Ask the user, if this is still open."""
        if self.status == "open":
            raise InputError(self.text, column=self.column, argument="accept")


def check_accept(names: list[str]) -> list[str]:
    if unknown := [name for name in names if str(name).partition(":")[0] not in KINDS]:
        raise InputError(
            f"{argument('accept')} takes the names of findings, as their messages give them; found "
            f"{listing(unknown)}. A name starts with one of {listing(KINDS)}.",
            argument="accept",
        )
    return names
