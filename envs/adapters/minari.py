"""Demonstrations in Minari's store, with all that their env needs. Importing this loads Minari."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import minari
from minari.namespace import create_namespace, list_local_namespaces
from minari.storage.datasets_root_dir import get_dataset_path

from ..._base.digests import file_digest
from ..._base.errors import InputError
from ..._base.files import scratch_folder
from ...agents.bot import belief_name, cheats
from ...games.defuse.rules import Rules
from ...games.engine.rules import rules_from
from ...predictors import MODELS
from ...predictors.custom import Custom
from .gym_env import GymEnv

STORE = "MINARI_DATASETS_PATH"
BELIEF_FILE = re.compile(r"fogstrike-\w+\.belief")


def store(
    dataset_id: str, episodes: Iterable[Any], options: Mapping[str, Any], metadata: Mapping[str, Any]
) -> minari.MinariDataset:
    """Make the dataset in a hidden store of its own, and move it into the user's once it is whole."""
    refusal, target = f"Minari cannot store {dataset_id!r}", get_dataset_path(str(dataset_id))
    if "expert_policy" in metadata and not {"env", "eval_env"} & metadata.keys():
        raise InputError(f"{refusal}: expert_policy needs an env to play in. Give one as eval_env.")
    with scratch_folder(get_dataset_path()) as scratch:
        with _storing_in(scratch), warnings.catch_warnings(action="ignore", category=UserWarning):
            try:
                namespace = minari.dataset.minari_dataset.parse_dataset_id(dataset_id)[0]
                if target.exists():
                    raise ValueError("it already exists")
                dataset = minari.create_dataset_from_buffers(dataset_id, episodes, **metadata)
            except (AssertionError, TypeError, ValueError) as error:
                raise InputError(
                    f"{refusal}: {error}. Give a new id such as people-v0, and metadata that Minari takes."
                ) from None
        if dataset.env_spec is None:
            spec = _env_spec(scratch / dataset_id / "data", options)
            dataset.storage.update_metadata({"env_spec": spec.to_json()})
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        (scratch / dataset_id).rename(target)
    return minari.load_dataset(dataset_id)


@contextmanager
def _storing_in(folder: Path) -> Iterator[None]:
    """Minari takes its store from the environment, and from nowhere else."""
    before, os.environ[STORE] = os.environ.get(STORE), str(folder)
    try:
        yield
    finally:
        os.environ.update({STORE: before}) if before is not None else os.environ.pop(STORE)


def _env_spec(folder: Path, options: Mapping[str, Any]) -> gymnasium.envs.registration.EnvSpec:
    """Store the map and the beliefs in `folder`. Of a user's own belief, only the name is kept."""
    beliefs = {}
    for side, belief in options["belief"].items():
        ours = belief and belief.name in MODELS and not isinstance(belief, Custom)
        beliefs[side] = _stored(belief, folder, "belief") if ours else belief and belief_name(belief)
    plain = {name: options[name] for name in ("agent", "senses", "actions", "scenario")} | {
        "map_file": _stored(options["map"], folder, "map"),
        "beliefs": beliefs,
        "rules": options["rules"].to_dict(),
        "reward": options["reward"] and {name: float(weight) for name, weight in options["reward"].items()},
    }
    entry_point = f"{__name__}:recovered_env"
    return replace(
        gymnasium.spec("Defuse-v0"), entry_point=entry_point, vector_entry_point=None, kwargs=plain
    )


def _stored(content: Any, folder: Path, kind: str) -> str:
    """Save `content` under its hash, since Minari combines only datasets whose envs have equal arguments."""
    content.save(folder / kind)
    return (folder / kind).replace(folder / f"fogstrike-{file_digest(folder / kind)[:24]}.{kind}").name


def _found(name: str) -> Path:
    found = next(get_dataset_path().rglob(name), None)
    if found is None:
        raise InputError(f"Minari's store lacks {name}. Restore the dataset that this one was combined from.")
    return found


def recovered_env(map_file: str, beliefs: Mapping[str, str | None], rules: Any, **options: Any) -> GymEnv:
    """Rebuild the env of a stored dataset, wherever its store now is. `options` replace its own."""
    if "belief" not in options:
        name = beliefs[options["agent"].partition("_")[0]]
        is_file = bool(name and BELIEF_FILE.fullmatch(name))
        if name and not is_file and not cheats(name):
            raise InputError(
                f"The dataset was made with the belief {name}, which is code, and stored files run none. "
                "Hand your own copy back: recover_environment(belief=...)."
            )
        options["belief"] = _found(name) if name and is_file else name
    rules = rules_from(Rules, rules) if isinstance(rules, Mapping) else rules
    return GymEnv(**{"map": options.pop("map", None) or _found(map_file), "rules": rules} | options)
