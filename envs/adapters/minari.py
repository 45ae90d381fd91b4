"""Demonstrations in Minari's store, with all that their env needs. Importing this loads Minari."""

from __future__ import annotations

import os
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

from ..._base.errors import InputError
from ..._base.files import scratch_folder
from ...agents.bot import belief_name, cheats
from ...games.defuse.rules import Rules
from ...games.engine.rules import rules_from
from ...predictors import MODELS
from ...predictors.custom import Custom
from .gym_env import GymEnv

STORE = "MINARI_DATASETS_PATH"
MAP_FILE, BELIEF_SUFFIX = "fogstrike.map", ".belief"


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
            spec = _env_spec(dataset_id, scratch / dataset_id / "data", options)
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


def _env_spec(
    dataset_id: str, folder: Path, options: Mapping[str, Any]
) -> gymnasium.envs.registration.EnvSpec:
    """Store the map and the beliefs in `folder`. Of a user's own belief, only the name is kept."""
    options["map"].save(folder / MAP_FILE)
    beliefs = {}
    for side, belief in options["belief"].items():
        beliefs[side] = belief and belief_name(belief)
        if belief and belief.name in MODELS and not isinstance(belief, Custom):
            beliefs[side] = side + BELIEF_SUFFIX
            belief.save(folder / beliefs[side])
    reward = options["reward"] and {name: float(weight) for name, weight in options["reward"].items()}
    plain = {name: options[name] for name in ("agent", "senses", "actions", "scenario")}
    plain |= {
        "dataset_id": dataset_id,
        "beliefs": beliefs,
        "rules": options["rules"].to_dict(),
        "reward": reward,
    }
    return replace(
        gymnasium.spec("Defuse-v0"),
        entry_point=f"{__name__}:recovered_env",
        vector_entry_point=None,
        kwargs=plain,
    )


def recovered_env(dataset_id: str, beliefs: Mapping[str, str | None], rules: Any, **options: Any) -> GymEnv:
    """The env of a stored dataset, wherever its store now is. `options` replace its own."""
    folder = get_dataset_path(dataset_id) / "data"
    if "belief" not in options:
        for side, name in beliefs.items():
            if name and not cheats(name) and name != side + BELIEF_SUFFIX:
                raise InputError(
                    f"{dataset_id} was made with the belief {name}, which is code, and stored files run "
                    "none. Hand your own copy back: recover_environment(belief=...)."
                )
            if options["agent"].startswith(f"{side}_"):
                options["belief"] = folder / name if name == side + BELIEF_SUFFIX else name
    rules = rules_from(Rules, rules) if isinstance(rules, Mapping) else rules
    return GymEnv(**{"map": folder / MAP_FILE, "rules": rules} | options)
