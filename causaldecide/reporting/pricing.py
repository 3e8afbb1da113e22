"""The costs and benefits in words."""

from collections import defaultdict

from causaldecide.core.words import Words, capital, listed
from causaldecide.data.coding import by_arm
from causaldecide.decision.costs import CostBenefit
from causaldecide.reporting.results import Reported

# How many times each column of per-row values counts, with the plain amount under None.
_Terms = dict[str | None, float]


def in_words(analysis: Reported) -> str:
    """What the outcome is worth, and what each treatment costs or must achieve."""
    sample, words, settings = analysis.evaluation.sample, analysis.words, analysis.settings
    tables = by_arm(sample.costs, sample.offers, "costs")
    per = f"per {words.row}" if settings.unit is None else f"per “{settings.unit}”"
    arms = defaultdict(list)
    for name, table in zip(words.treatment_names(sample.offers).values(), tables, strict=True):
        terms = _price_of_arm(table, words, per) if words.money else _threshold(table, words)
        arms[terms].append(name)
    sentences = [_worth_of_outcome(tables[0], words)]
    for terms, names in arms.items():
        who = names[0] if len(names) == 1 else f"each of {listed(names)}"
        sentences.append(f"{'each treatment' if len(names) == len(tables) > 1 else who} {terms}")
    if not words.money:
        sentences.append("no other benefit or harm is counted")
    elif settings.revenue is not None:
        sentences.append(
            f"that worth only chooses the {words.rows}: profit is the observed "
            f"“{settings.revenue}” less the costs"
        )
    return " ".join(f"{capital(sentence)}." for sentence in sentences)


def _worth_of_outcome(table: CostBenefit, words: Words) -> str:
    if not words.money:
        return f"the aim is {words.aim}"
    return f"{words.each_outcome} {_worth(_untreated_worth(table), words)}"


def _untreated_worth(table: CostBenefit) -> _Terms:
    return _sum(table, b10=1, b00=-1, c10=-1, c00=1)


def _worth(terms: _Terms, words: Words) -> str:
    if terms and max(terms.values()) < 0:
        return f"loses {_spell(terms, words, -1)}"
    share = terms.get(None, 0) if len(terms) == 1 and not words.binary else 0
    margin = f" (a {100 * share:.10g}% margin)" if 0 < share < 1 else ""
    return f"is worth {_spell(terms, words)}{margin}"


def _price_of_arm(table: CostBenefit, words: Words, per: str) -> str:
    contact, on_outcome = _sum(table, c01=1), _sum(table, c11=1, c01=-1)
    parts = [f"{_spell(contact, words)} {per}"] * bool(contact)
    if on_outcome:
        sign = -1 if max(on_outcome.values()) < 0 else 1
        link = ("less " if sign < 0 else "plus ") * bool(contact)
        parts.append(f"{link}{_spell(on_outcome, words, sign)} for {words.each_outcome}")
    text = f"costs {', '.join(parts) or 'nothing'}"
    if regardless := _sum(table, b01=1, b00=-1, c00=1):
        text += f", and brings {_spell(regardless, words)} per {words.row} whatever the outcome"
    if (worth := _sum(table, b11=1, b01=-1)) != _untreated_worth(table):
        text += f"; with it, {words.each_outcome} {_worth(worth, words)} instead"
    return text


def _threshold(table: CostBenefit, words: Words) -> str:
    if not (terms := _sum(table, c01=1)):
        return "is worth giving for any benefit, however small"
    points = words.binary and terms.keys() == {None}
    size = _spell(terms, words, 100 if points else 1) + " percentage points" * points
    return f"is worth giving only where its effect is more than {size}"


def _sum(table: CostBenefit, **signs: int) -> _Terms:
    """Some entries of the table, added or subtracted."""
    total: _Terms = defaultdict(float)
    for name, sign in signs.items():
        entry = table.entries[name]
        for term in entry if isinstance(entry, tuple) else (entry,):
            column, size = (term, 1) if isinstance(term, str) else (None, term)
            total[column] = round(total[column] + sign * size, 10)
    return {column: size for column, size in total.items() if size}


def _spell(terms: _Terms, words: Words, times: float = 1) -> str:
    added: list[str] = []
    taken: list[str] = []
    for name, size in terms.items():
        count = abs(times * size)
        column = f"{count:g} times “{name}”" if count != 1 else f"“{name}”"
        (added if times * size > 0 else taken).append(
            words.price(count) if name is None else column
        )
    return " less ".join([" plus ".join(added) or words.price(0), *taken])
