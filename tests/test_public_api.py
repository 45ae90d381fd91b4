"""Every public parameter has a real type, and is explained where an editor shows it."""

import inspect
import re
import sys
from dataclasses import fields, is_dataclass
from enum import Enum
from importlib import import_module

import pytest

from fogstrike.envs.adapters.gym_env import GymEnv
from fogstrike.envs.adapters.gym_vector import GymVectorEnv
from fogstrike.rounds.settings import LogOptions, LogSettings
from fogstrike.training.settings import SettingChanges, Settings

FOLDERS = "rounds maps senses predictors viewer games agents envs evaluation training cli".split()  # noqa: SIM905


def is_ours(value):
    return getattr(value, "__module__", "").startswith("fogstrike.")


def text_of(annotation):
    return annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)


def is_vague(annotation):
    return annotation is inspect.Parameter.empty or "Any" in text_of(annotation).split(" | ")


def named_in(annotation, owner):
    """Our own classes that an annotation of `owner` names."""
    scope = vars(sys.modules[owner.__module__])
    found = (scope.get(word) for word in re.findall(r"\w+", text_of(annotation)))
    return [one for one in found if inspect.isclass(one) and is_ours(one)]


def exported(module):
    for value in (getattr(module, name) for name in module.__all__):
        if inspect.ismodule(value):
            yield from exported(value)
        elif callable(value):
            yield value


def methods(owner):
    for name, method in inspect.getmembers(owner, inspect.isroutine):
        if not name.startswith("_") and is_ours(method):
            yield f"{owner.__name__}.{name}", method


def public():
    """The exported functions and classes, and the methods of those classes and of the ones returned."""
    given = [value for folder in FOLDERS for value in exported(import_module(f"fogstrike.{folder}"))]
    given = [value for value in given if not (inspect.isclass(value) and issubclass(value, Enum | Exception))]
    given += [GymEnv, GymVectorEnv]  # `gymnasium.make` passes its arguments to these
    found = {value.__name__: value for value in given}
    for value in given:
        if inspect.isclass(value):
            found.update(methods(value))
            continue
        for result in named_in(inspect.signature(value).return_annotation, value):
            found.update(methods(result))
            if is_dataclass(result) or issubclass(result, tuple):
                found[result.__name__] = result
    return found


def parameters(value):
    """Each parameter's name and type, with `Unpack[...]` opened."""
    for name, parameter in inspect.signature(value).parameters.items():
        annotation = getattr(parameter.annotation, "__forward_arg__", parameter.annotation)
        if text_of(annotation).startswith("Unpack["):
            (keywords,) = named_in(annotation, value)
            yield from ((key, kind.__forward_arg__) for key, kind in keywords.__annotations__.items())
        elif name != "self":
            yield name, annotation


def explained(doc):
    """The names in backquotes, and those that head an entry, as in "first, last: ..."."""
    heads = re.findall(r"^ +(\w+(?:, \w+)*):", doc, re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(heads))) | set(re.findall(r"`(\w+)[`=\[]", doc))


def faults(value):
    doc = inspect.getdoc(value) or ""
    if not doc or doc.startswith(f"{value.__name__}("):  # the second is what a dataclass makes up
        yield "no docstring"
    if inspect.isroutine(value) and is_vague(inspect.signature(value).return_annotation):
        yield "the result has no real type"
    for name, annotation in parameters(value):
        if is_vague(annotation):
            yield f"{name} has no real type"
        if name not in explained(doc):
            yield f"{name} is not in the docstring"


def test_every_public_parameter_is_typed_and_explained():
    found = public()
    assert {"read_rounds", "parallel_env", "Tracker.update", "BatchEnv.step", "Tournament"} <= set(found)
    wrong = [f"{name}: {fault}" for name, value in found.items() for fault in faults(value)]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("keywords", "names"),
    [(LogOptions, LogSettings.__struct_fields__), (SettingChanges, [item.name for item in fields(Settings)])],
)
def test_the_typed_keywords_are_those_accepted(keywords, names):
    assert set(keywords.__annotations__) == set(names)
