"""A program that follows one release's docs must work in every later one.

To pin what the docs show now, run ``python -m tests.test_public_api``.
"""

import inspect
import re
from importlib import import_module
from pathlib import Path
from typing import Unpack, get_args, get_origin

import pytest
from typer.main import get_command

import gensim_drs.cli
import spacy_sltm.cli
from gensim_drs.folder import DrsFolder
from spacy_sltm.component.config import ComponentConfig
from spacy_sltm.folder import SltmFolder

ROOT = Path(__file__).parents[1]
PINNED = Path(__file__).with_name("public_api.txt")
OURS = ("gensim_drs", "guided_topics", "spacy_sltm")
MODULES = [*OURS, "gensim_drs.sklearn", "spacy_sltm.sklearn", "guided_topics.evaluation"]


def parameters_of(value):
    """Those that can be given by position, a star, and then the others."""
    if not callable(value):
        return []
    found = [each for each in inspect.signature(value).parameters.values() if each.name != "self"]
    by_position = [each.name for each in found if each.kind <= each.POSITIONAL_OR_KEYWORD]
    by_name = [each.name for each in found if each.kind == each.KEYWORD_ONLY]
    for each in found:
        if get_origin(each.annotation) is Unpack:
            by_name += get_args(each.annotation)[0].__annotations__
    return [*by_position, "*", *by_name]


def members_of(name, kind, is_wanted):
    """What gensim, spaCy and scikit-learn hand down is theirs to keep."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith(OURS)]
    for member in sorted({member for base in ours for member in vars(base)}):
        if not member.startswith("_") and is_wanted(member):
            yield f"{name}.{member}", parameters_of(getattr(kind, member, None))


def public_api(is_wanted=lambda _: True):
    for module in map(import_module, MODULES):
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            yield path, parameters_of(value)
            if inspect.isclass(value):
                yield from members_of(path, value, is_wanted)
    yield from members_of("gensim_drs.open_folder()", DrsFolder, is_wanted)
    yield from members_of("spacy_sltm.open_folder()", SltmFolder, is_wanted)
    yield "sltm config", ["*", *inspect.signature(ComponentConfig).parameters]
    for program, cli in {"gensim-drs": gensim_drs.cli, "spacy-sltm": spacy_sltm.cli}.items():
        for name, command in get_command(cli.app).commands.items():
            options = [option for each in command.params for option in each.opts]
            yield f"{program} {name}", ["*", *(each for each in options if each.startswith("-"))]


def accepts(present, pinned):
    """Whether every call that suited the pinned parameters suits the present ones."""
    by_position = pinned[: pinned.index("*")] if pinned else []
    return present[: len(by_position)] == by_position and set(pinned) <= set(present)


def test_what_the_docs_showed_is_still_there():
    present = dict(public_api())
    lines = (line.partition(":") for line in PINNED.read_text("utf-8").splitlines())
    assert not [
        name
        for name, _, pinned in lines
        if name not in present or not accepts(present[name], pinned.split())
    ]


@pytest.mark.parametrize(
    ("present", "is_accepted"),
    [("a b c * d e", True), ("a b d *", True), ("b a * d", False), ("a * b d", False)],
)
def test_a_parameter_may_be_added_but_not_moved(present, is_accepted):
    assert accepts(present.split(), ["a", "b", "*", "d"]) == is_accepted


def names_in_the_docs():
    pages = {ROOT / "README.md", *(ROOT / "docs").glob("*.md")} - {ROOT / "docs/contributing.md"}
    text = "\n".join(page.read_text("utf-8") for page in sorted(pages))
    return set(re.findall(r"[`.](\w+)", " ".join(re.findall(r"```.*?```|`.*?`", text, re.DOTALL))))


if __name__ == "__main__":
    shown = public_api(names_in_the_docs().__contains__)
    PINNED.write_text("".join(" ".join([f"{n}:", *found]) + "\n" for n, found in shown), "utf-8")
