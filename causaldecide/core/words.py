"""The reader's own words for rows, the outcome and money, and figures spelt in them."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from causaldecide.core.errors import InputError
from causaldecide.core.spelling import argument, literal
from causaldecide.core.types import Label

Interval = dict[str, float]
# One word in either number, or the singular and the plural.
RowName = str | Sequence[str]
ENDS = ("estimate", "conf_low", "conf_high")
_IRREGULAR = {"person": "people", "child": "children", "man": "men", "woman": "women"}
# Labels that say no more than that a row was left alone, or that it was not.
_NOTHING = re.compile(
    r"(no|not|non|without)( .*)?|none|nothing|n|0|false|placebo|sham|un(treat|expos)ed"
    r"|(control|ctrl|hold ?out)s?( group| arm)?"
)
_SOMETHING = re.compile(r"1|true|y|yes|(treat(ed|ment)?|test|intervention|exposed)( group| arm)?")
# More names than this do not make a sentence.
MOST_NAMED = 4


@dataclass(frozen=True)
class Words:
    """What a text calls things. These are the user's text, so a page must escape them.

    Attributes
    ----------
    row, rows : str
        Such as "patient" and "patients".
    outcome : str
        What is counted, in the plural ("deaths"), or the amount ("spend").
    currency : str
        A sign or a code, or empty.
    want : None, "more" or "fewer"
        None where profit is money. Otherwise profit counts outcomes.
    binary : bool
        Whether the outcome is an event, and not an amount.
    net : bool
        Whether counted outcomes are net of a threshold for each row treated.
    control : str
        The name of an active control, such as an older drug. Empty if it is no treatment.
    treatment : str
        The name of the only treated arm. Empty if there are several, or if its label says nothing.

    Examples
    --------
    >>> Words.of(currency="$").amount(-1234.5)
    '-$1,234'
    >>> Words.of("patients", "deaths", want="fewer").measure
    'deaths prevented'
    """

    row: str = "row"
    rows: str = "rows"
    outcome: str = "events"
    currency: str = ""
    want: str | None = None
    binary: bool = True
    net: bool = False
    control: str = ""
    treatment: str = ""

    @classmethod
    def of(
        cls,
        row_name: RowName | None = None,
        outcome_name: str | None = None,
        currency: str | None = None,
        *,
        want: str | None = None,
        binary: bool = True,
        net: bool = False,
    ) -> Words:
        """From the arguments of `causaldecide.analyze`."""
        row, rows = _both_numbers("row" if row_name is None else row_name)
        outcome = "events" if outcome_name is None else _text("outcome_name", outcome_name)
        sign = "" if currency is None else _text("currency", currency)
        return cls(row, rows, outcome, sign, want, binary, net)

    def with_arms(self, labels: Sequence[Label], in_column: Collection[Label] = ()) -> Words:
        """Name the arms compared, control first. ``in_column`` includes any that were left out.

        A control goes by its name unless that says it is nothing, since a name is never wrong.
        Among more than two arms, 0 and 1 are names like any other.

        Examples
        --------
        >>> Words().with_arms(["No E-Mail", "Mens", "Womens"]).nobody
        'treating nobody'
        >>> Words().with_arms([0, 1, 2, 3]).nobody
        'arm 0 for everyone'
        """
        numbered = max(len(labels), len(in_column)) > 2

        def name(label: Label, says_nothing: re.Pattern[str]) -> str:
            text = " ".join(re.split(r"[\W_]+", str(label).casefold().removesuffix(".0"))).strip()
            plain = says_nothing.fullmatch(text) and not (numbered and text.isdigit())
            return "" if plain else arm_name(label)

        control = name(labels[0], _NOTHING)
        if len(labels) > 2:
            return replace(self, control=control, treatment="")
        treatment = arm_name(labels[1]) if control else name(labels[1], _SOMETHING)
        return replace(self, control=control, treatment=treatment)

    def for_arm(self, arm: Label, offers: Collection[Label]) -> Words:
        """With one of the treated arms ``offers`` as the treatment. Among several it is named."""
        return replace(self, treatment=arm_name(arm)) if len(offers) > 1 else self

    def treatment_names(self, offers: Collection[Label]) -> dict[Label, str]:
        """What a sentence or a legend calls each treated arm."""
        return {arm: self.for_arm(arm, offers).treatment or "treatment" for arm in offers}

    @property
    def nobody(self) -> str:
        """The baseline of every profit, to follow "against" or "beats"."""
        return f"{self.control} for everyone" if self.control else "treating nobody"

    @property
    def treat_nobody(self) -> str:
        """`nobody` as an instruction."""
        return f"Give {self.control} to everyone" if self.control else "Treat nobody"

    def everyone(self, whom: str = "everyone") -> str:
        """The treatment for all, to follow "against" or "beats"."""
        return f"{self.treatment} for {whom}" if self.treatment else f"treating {whom}"

    def give(self, whom: str) -> str:
        """An instruction."""
        return f"Give {self.treatment} to {whom}" if self.treatment else f"Treat {whom}"

    def instruction(self, given: Mapping[Label, float], among: int, units: bool = False) -> str:
        """A list in one sentence, from how many of ``among`` rows, or units, get each treated arm.

        Examples
        --------
        >>> Words.of("guests").instruction({"text": 40, "letter": 0, "call": 300}, 1000)
        'Give “call” to 300 and “text” to 40 of the 1,000 guests'
        """
        counts = {arm: round(given[arm]) for arm in sorted(given, key=lambda arm: -given[arm])}
        used, treated = [arm for arm in counts if counts[arm]], round(sum(given.values()))
        whole = f"{among:,} groups of {self.rows}" if units else self.count(among)
        whom = f"all {whole}" if treated == among else f"{treated:,} of the {whole}"
        rest = f", and {self.control} to the rest" if self.control and treated < among else ""
        if not used:
            return self.treat_nobody
        if len(used) == 1:
            return self.for_arm(used[0], given).give(whom) + rest
        if len(used) > MOST_NAMED:
            return f"Give {whom} the treatment that the model picks for each{rest}"
        parts = listed(f"{arm_name(arm)} to {counts[arm]:,}" for arm in used)
        return f"Give {parts} of the {whole}{rest}"

    @property
    def money(self) -> bool:
        return self.want is None

    @property
    def profit(self) -> str:
        """The short name of what is maximised."""
        return "profit" if self.money else "net benefit" if self.net else "benefit"

    @property
    def measure(self) -> str:
        """What a figure of `profit` counts, as a heading or an axis says it."""
        if self.money:
            return "profit"
        return self.change + (" beyond the threshold" if self.net else "")

    @property
    def change(self) -> str:
        """A change of the outcome in the wanted direction."""
        if self.want == "fewer":
            return f"{self.outcome} prevented" if self.binary else f"reduction in {self.outcome}"
        return f"extra {self.outcome}" if self.binary else f"increase in {self.outcome}"

    def as_change(self, effect: Mapping[str, float]) -> Interval:
        """An effect on the outcome as a figure of `change`."""
        sign = -1 if self.want == "fewer" else 1
        estimate, *ends = (sign * effect[end] for end in ENDS)
        return dict(zip(ENDS, (estimate, *sorted(ends)), strict=True))

    @property
    def each_outcome(self) -> str:
        """What a value is given for."""
        return f"each {'of the' if self.binary else 'unit of'} {self.outcome}"

    @property
    def aim(self) -> str:
        """Such as "fewer deaths", or "higher spend"."""
        down, up = ("fewer", "more") if self.binary else ("lower", "higher")
        return f"{down if self.want == 'fewer' else up} {self.outcome}"

    @property
    def adds_up(self) -> bool:
        """Money and events have totals. That of another amount, such as a cell count, may not."""
        return self.money or self.binary

    @property
    def per(self) -> int:
        """For how many rows a figure is quoted, so that events are not tiny fractions."""
        return 1000 if self.binary and not self.money else 1

    @property
    def per_rows(self) -> str:
        """Such as "per customer", or "per 1,000 patients"."""
        return f"per {self.row}" if self.per == 1 else f"per {self.per:,} {self.rows}"

    def count(self, number: float) -> str:
        return f"{number:,.0f} {self.row if round(number) == 1 else self.rows}"

    def amount(self, value: float, digits: int | None = None) -> str:
        """A figure of `profit` or of spend; by default whole, or to two significant digits."""
        digits = self.decimals(_decimals(value)) if digits is None else digits
        return self._in_currency(f"{value:z,.{digits}f}")

    def price(self, value: float) -> str:
        """A figure that the user gave, in full."""
        decimals = f"{value:.10f}".rstrip("0").partition(".")[2]
        return self.amount(value, self.decimals(len(decimals)))

    def worth(self, value: float) -> str:
        """`amount` with its unit, to follow "gain" or "fall short by"."""
        if self.money:
            return self.amount(value)
        return f"{self.amount(value)} {self.change if self.binary else f'in {self.outcome}'}"

    def interval(self, interval: Mapping[str, float], times: float = 1) -> str:
        """`spell`, in the currency."""
        return "{} ({} to {})".format(
            *map(self._in_currency, _ends(interval, times, self.decimals))
        )

    def number_needed(self, effect: Mapping[str, float]) -> str:
        """The number needed to treat, from the events gained or prevented per row treated.

        Examples
        --------
        >>> Words().number_needed({"estimate": 0.05, "conf_low": -0.01, "conf_high": 0.11})
        '20 (10 or more)'
        """
        middle, most, least = (
            f"{math.ceil(round(1 / effect[end], 6)):,}" if effect[end] > 0 else None for end in ENDS
        )
        if middle is None:
            return "none, as no benefit was seen"
        return f"{middle} ({least} to {most})" if most else f"{middle} ({least} or more)"

    def decimals(self, needed: int) -> int:
        """Money is not written with one decimal."""
        return 2 if needed == 1 and self.money and self.currency else max(needed, 0)

    def _in_currency(self, number: str) -> str:
        if not (self.money and self.currency):
            return number
        if self.currency[-1].isalpha():
            return f"{number} {self.currency}"
        return "-" * number.startswith("-") + self.currency + number.removeprefix("-")


def spell(interval: Mapping[str, float], times: float = 1) -> str:
    """Such as ``1.23 (0.80 to 1.66)``, with as many decimals as the interval's width warrants."""
    return "{} ({} to {})".format(*_ends(interval, times))


def percent(share: float) -> str:
    """A share in whole percent, which says 0% and 100% only where they are exact.

    Examples
    --------
    >>> percent(0.998), percent(1.0), percent(0.314)
    ('over 99%', '100%', '31%')
    """
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def chance(probability: float) -> str:
    """`percent` for a simulated chance, which is never certain."""
    return percent(min(max(probability, 0.001), 0.999))


def arm_name(label: Label) -> str:
    """Text in quotation marks, and a number as "arm 2"."""
    return f"“{label}”" if isinstance(label, str) else f"arm {label}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(parts: Iterable[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    *first, final = [*parts] or [""]
    return f"{', '.join(first)} {last} {final}" if first else final


def _ends(
    interval: Mapping[str, float], times: float, adjust: Callable[[int], int] = int
) -> list[str]:
    ends = [times * interval[end] for end in ENDS]
    digits = _decimals((ends[2] - ends[1]) / 2) if ends[2] > ends[1] else 2
    return [f"{end:z,.{adjust(digits)}f}" for end in ends]


def _decimals(size: float) -> int:
    """Enough for two significant digits."""
    if size == 0 or not math.isfinite(size):
        return 0
    return min(max(1 - math.floor(math.log10(abs(size))), 0), 8)


def _text(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(
            f"{argument(name)} must be some text; found {literal(value)}.", argument=name
        )
    return " ".join(value.split())


def _both_numbers(name: RowName) -> tuple[str, str]:
    """The singular and the plural, from both or from either by the usual rules of English."""
    if isinstance(name, list | tuple) and len(name) == 2:
        return _text("row_name", name[0]), _text("row_name", name[1])
    word = _text("row_name", name)
    for pair in _IRREGULAR.items():
        if word in pair:
            return pair
    if word.endswith("ies"):
        return word[:-3] + "y", word
    if word.endswith(("sses", "shes", "ches", "xes")):
        return word[:-2], word
    if word.endswith(("ss", "us", "sh", "ch", "x")):
        return word, word + "es"
    if word.endswith("s"):
        return word[:-1], word
    return word, word[:-1] + "ies" if word[-1] == "y" and word[-2:-1] not in "aeiou" else word + "s"
