"""Predictors by name, by file and by import path."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.archives import load_arrays
from .._base.errors import InputError
from .._base.files import PathLike
from ..maps.heights import on_floor
from ..rounds import Rounds
from ..senses.sensing import SENSES
from .clock import Clock
from .custom import adopt
from .hladky.hsmm import Hsmm, Uniform
from .hladky.particles import ParticleFilter
from .protocol import DESCRIPTION, FILE_KIND, FILE_VERSION, BeliefLike, Predictor, check_map
from .scouting import Scout
from .specs import import_target, is_import_path, parse_spec
from .tactical.predictor import Tactical

if TYPE_CHECKING:
    from ..maps import GameMap

# Each has the class methods `fit` and `from_arrays`.
_CLASSES = {"uniform": Uniform, "hsmm": Hsmm, "pf": ParticleFilter, "clock": Clock, "tactical": Tactical}
MODELS = tuple(_CLASSES)


def fit_predictor(
    name: str,
    game_map: GameMap,
    rounds: Rounds,
    senses: str = "sight",
    **options: float | str | None,
) -> Predictor:
    """Fit a built-in model, to predict every side.

    Args:
        name: one of `MODELS`, with any options in brackets: "hsmm(grid=300, order=2)".
        game_map: the map that the rounds were played on.
        rounds: the training rounds. Only "uniform" can do without any.
        senses: "sight", or "all" to use sounds and the kill feed too.
        options: the model's own (docs/beliefs.md), which override those in `name`. Every model takes
            `team="Vitality"`, to fit on the rounds that this team played and predict it (Hladky, 7.3).

    Returns:
        The fitted predictor. Its `start` makes a `Belief`, and its `save` stores it.
    """
    name, written = parse_spec(name)
    options = {**written, **options}
    model = _model_class(name)
    if senses not in SENSES:
        raise InputError(f"senses is {senses!r}; choose 'sight' or 'all'.")
    if not len(rounds) and name != "uniform":
        raise InputError(f"There are no rounds to fit {name} on. Give at least one.")
    if len(rounds):
        game_map.check_rounds(rounds)
    rounds = Rounds(on_floor(game_map, one) for one in rounds)
    team = options.pop("team", None)
    _check_options(name, model.fit, options)
    if team is None:
        predictor = model.fit(game_map, rounds, senses, **options)
    else:
        predictor = Scout.fit(
            lambda own: fit_predictor(name, game_map, own, senses, **options), rounds, str(team)
        )
    predictor.name, predictor.senses = name, senses
    predictor.map_hash, predictor.map_name = game_map.hash, game_map.name
    predictor.trained_on = predictor.trained_on or tuple(one.fingerprint for one in rounds)
    return predictor


def load_predictor(path: PathLike, game_map: GameMap) -> Predictor:
    """Open the belief stored at `path`, which must have been fitted on `game_map`."""
    header, arrays = load_arrays(path, FILE_KIND, FILE_VERSION)
    return predictor_from_arrays(header, arrays, game_map, str(path))


def predictor_from_arrays(
    header: Mapping[str, Any], arrays: Mapping[str, np.ndarray], game_map: GameMap, source: str = "The belief"
) -> Predictor:
    """Rebuild a predictor from what `Predictor.to_arrays` gave. `source` names the file in messages."""
    try:
        check_map(source, header["map_name"], header["map_hash"], game_map)
        if header["name"] not in MODELS:
            raise InputError(f"{source} holds the unknown model {header['name']!r}. Upgrade fogstrike.")
        if "scouted" in header:
            predictor: Predictor = Scout.from_arrays(
                header, arrays, partial(predictor_from_arrays, game_map=game_map, source=source)
            )
        else:
            predictor = _model_class(header["name"]).from_arrays(header, arrays)
        for key in DESCRIPTION:
            setattr(predictor, key, tuple(header[key]) if key == "trained_on" else header[key])
        if not game_map.has_hash(header["map_hash"]):
            raise ValueError("it names no map")
        predictor.check_tables(game_map)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"{source} is damaged ({error!r}). Fit the belief again.") from None
    return predictor


def as_predictor(
    given: BeliefLike,
    game_map: GameMap,
    rounds_factory: Callable[[], Rounds] | None = None,
    senses: str = "sight",
) -> Predictor:
    """Turn whatever a user calls a belief into a `Predictor`.

    Args:
        given: a model's name, a stored belief's path, "module:Class", "file.py:Class" (names take arguments
            in brackets), a class, or an instance.
        game_map: the map that it is for.
        rounds_factory: gives training rounds. It is called only if something has to be fitted.
        senses: what to fit for, "sight" or "all".
    """
    if not isinstance(given, str | os.PathLike):
        return adopt(given, {}, None, game_map, rounds_factory, senses)
    if isinstance(given, os.PathLike) or (given not in MODELS and os.path.isfile(given)):
        return load_predictor(given, game_map)
    target, options = parse_spec(given)
    if target in MODELS:
        if rounds_factory is None and target != "uniform":
            raise InputError(f"{target} has to be fitted. Give training rounds, or a stored belief.")
        rounds = rounds_factory() if rounds_factory else Rounds()
        return fit_predictor(given, game_map, rounds, senses)
    if is_import_path(target):
        return adopt(import_target(target), options, given, game_map, rounds_factory, senses)
    if Path(target).suffix or len(Path(target).parts) > 1:
        return load_predictor(given, game_map)
    raise InputError(
        f"{given!r} is neither a model nor a file. Give one of {', '.join(MODELS)}, "
        "a stored belief's path, or module:Class."
    )


def _model_class(name: str) -> Any:
    if name not in _CLASSES:
        raise InputError(f"There is no model {name!r}. Choose from {', '.join(MODELS)}.")
    return _CLASSES[name]


def _check_options(name: str, fit: Callable[..., Any], options: Mapping[str, Any]) -> None:
    parameters = list(inspect.signature(fit).parameters.values())[3:]
    known = [parameter.name for parameter in parameters]
    unknown = [option for option in options if option not in known]
    if unknown and not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        raise InputError(f"{name} has no option {unknown[0]!r}. It takes {', '.join([*known, 'team'])}.")
