"""The package's messages, respelt for a reader who writes R."""

import re
from functools import cache

import causaldecide

# Quoted text is the user's own column name or label, and is never respelt.
_QUOTED = r"""(?<!\w)'(?:[^'\\\n]|\\.)*'|(?<!\w)"(?:[^"\\\n]|\\.)*\""""
_PHRASES = {
    "learner.fit(study).predict(frame)": "predict(fit(learner, study), frame)",
    "Call fit(study)": "Call fit(learner, study)",
    "CostBenefit.campaign": "campaign",
    "CostBenefit.prevention": "prevention",
    "a CostBenefit": "a cost_benefit()",
    "CostBenefit(": "cost_benefit(",
    "a Study": "a study()",
    "the Study": "the study",
    "Study(": "study(",
    "pandas or Polars DataFrame": "data frame",
    "found DataFrame": "found a data frame",
    "found NoneType": "found NULL",
    "found ndarray": "found a vector",
    "found list": "found a vector",
    "found tuple": "found a list",
    "found dict": "found a named list",
    "found str": "found text",
    "found int": "found a number",
    "found float": "found a number",
    "a dict of named": "a list of named",
    "{'today': mask}": "list(today = mask)",
    "a list of column names": "a character vector of column names",
    "give the column a categorical type": "make the column a factor",
    "although the index matches": "although their number matches",
    "[]": "character()",
    "True": "TRUE",
    "False": "FALSE",
    "None is dropped": "None is dropped",
    "None": "NULL",
}


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def learner_names() -> dict[str, str]:
    """Each learner's class, and the R function that makes it."""
    from causaldecide import learners

    public = set(dir(causaldecide)) & set(dir(learners))
    classes = sorted(name for name in public if name[0].isupper())
    return {n: snake_case(n).removesuffix("_learner") + "_learner" for n in classes}


@cache
def _dictionary() -> tuple[re.Pattern[str], dict[str, str]]:
    words = _PHRASES | {f"{name}(": f"{own}(" for name, own in learner_names().items()}
    whole = [
        r"\b" * word[0].isalpha() + re.escape(word) + r"\b" * word[-1].isalpha() for word in words
    ]
    return re.compile("|".join([*whole, _QUOTED, r"(?<=\w)=\[(?P<items>[^\]]*)\]"])), words


def in_r_words(message: str) -> str:
    """Respell the Python in a message.

    >>> in_r_words("If 'True' is a code, pass missing=[-999]. Use TLearner(), cautious=False.")
    "If 'True' is a code, pass missing=c(-999). Use t_learner(), cautious=FALSE."
    """
    pattern, words = _dictionary()

    def respell(found: re.Match[str]) -> str:
        items = found["items"]
        return words.get(found[0], found[0]) if items is None else f"=c({items})"

    return pattern.sub(respell, message)
