"""The API reference: Markdown pages made from the public names' signatures and docstrings."""

import inspect
import re
from annotationlib import Format
from collections.abc import Iterator
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import causaldecide as cd

# Classes that users are handed but never make, and public names outside the top level.
_ALSO = (
    "evaluation.verdict:Verdict",
    "evaluation.effects:Effects",
    "targeting:RuleTree",
    "learners:Learner",
    "paper:reproduce",
)
# Each page, with its title and the parts of the package whose names it lists.
PAGES = {
    "inputs": ("Studies, costs and errors", "data decision core"),
    "functions": ("Functions", ""),
    "results": ("Results", "api evaluation targeting"),
    "learners": ("Learners", "learners"),
    "datasets": ("Data sets and the paper", "datasets paper"),
}
_SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_NAME = re.compile(r"(?<!`)`([\w.]+)`(?!`)")


def public() -> dict[str, Any]:
    """Every public class and function, by name."""
    names = {name: getattr(owner, name) for owner in (cd, cd.datasets) for name in owner.__all__}
    names |= {path.split(":")[1]: resolve_name(f"causaldecide.{path}") for path in _ALSO}
    return {name: names[name] for name in sorted(names, key=str.lower) if callable(names[name])}


def members(owner: object) -> dict[str, Any]:
    """A class's public methods and properties. A learner's shared ones stand under `Learner`."""
    if not inspect.isclass(owner):
        return {}
    parents = [
        cls
        for cls in owner.__mro__[::-1]
        if cls.__module__.startswith("causaldecide") and (cls is owner or cls.__name__ != "Learner")
    ]
    kinds = (property, cached_property, classmethod, type(members))
    return {
        name: getattr(owner, name)
        for parent in parents
        for name, member in vars(parent).items()
        if isinstance(member, kinds) and not re.match(r"_|set_\w+_request", name)
    }


def page_of(value: object) -> str:
    part = value.__module__.split(".")[1]
    if inspect.isfunction(value) and part not in PAGES["datasets"][1].split():
        return "functions"
    return next(page for page, (_, parts) in PAGES.items() if part in parts.split())


def pages() -> dict[str, str]:
    """The text of each page."""
    names, links = public(), {}
    for name, value in names.items():
        for anchor in (name, *(f"{name}.{member}" for member in members(value))):
            links[anchor] = f"{page_of(value)}.md#{anchor}"
    texts = {page: [f"# {title}"] for page, (title, _) in PAGES.items()}
    for name, value in names.items():
        nearby = {member: links[f"{name}.{member}"] for member in members(value)}
        texts[page_of(value)] += _entry(name, value, links | nearby, "##")
        for member, method in members(value).items():
            texts[page_of(value)] += _entry(f"{name}.{member}", method, nearby | links, "###")
    return {page: "\n\n".join(parts) + "\n" for page, parts in texts.items()}


def _entry(name: str, value: Any, links: dict[str, str], level: str) -> Iterator[str]:
    yield f"{level} {name} {{#{name}}}"
    is_made = not inspect.isclass(value) or page_of(value) != "results"
    if callable(value) and is_made and not (inspect.isclass(value) and issubclass(value, Warning)):
        yield f"```{{.python .signature}}\n{name}{_signature(value)}\n```"
    summary, *sections = _SECTION.split(inspect.getdoc(value) or "")
    yield _linked(summary, links)
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        yield f"**{title}**"
        is_code = title == "Examples"
        yield f"```python\n{body.strip()}\n```" if is_code else _linked(_definitions(body), links)


def _signature(value: Any) -> str:
    """Without annotations, since the docstrings say more."""
    given = inspect.signature(value, annotation_format=Format.STRING).parameters.values()
    plain = [arg.replace(annotation=arg.empty) for arg in given if arg.name != "self"]
    return str(inspect.Signature(plain))


def _definitions(body: str) -> str:
    """NumPy's ``name : type`` lines, each with its indented text, as a definition list."""
    entries = []
    for entry in re.split(r"\n+(?=\S)", body.strip()):
        head, _, text = entry.partition("\n")
        name, _, kind = head.partition(" : ")
        term = f"``{name}``" + f" ({kind})" * bool(kind)
        entries.append(f"{term}\n:{text[1:]}" if text.strip() else term)
    return "\n\n".join(entries)


def _linked(text: str, links: dict[str, str]) -> str:
    def link(match: re.Match[str]) -> str:
        target = links.get(match[1].removeprefix("causaldecide."))
        return f"[{match[0]}]({target})" if target else match[0]

    return _NAME.sub(link, text.strip())
