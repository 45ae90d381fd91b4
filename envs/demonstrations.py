"""People's play as episodes of the env, for imitation and offline learning."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from .._base.errors import InputError
from .._base.progress import progress
from ..games.defuse.game import Defuse
from ..games.defuse.rules import Rules
from ..games.engine.actions import MASK_STARTS
from ..games.engine.rules import rules_from
from ..games.engine.state import PROGRESS
from ..maps import load_map
from ..maps.loading import MapLike
from ..rounds import Rounds, read_rounds
from ..rounds.reading import RoundsLike
from ..rounds.stretches import has_people
from ..senses.staging import player_slots, side_sizes
from .batch import BatchEnv
from .options import Beliefs
from .reenacting import Moment, reenact, unfit_to_clone

if TYPE_CHECKING:
    from minari import MinariDataset

BATCH_ROUNDS = 32
BY_STEP = ("observations", "masks", "actions", "rewards", "terminations", "truncations", "acted")
BY_EPISODE = ("lengths", "last_observations", "last_masks", "matches", "rounds", "agents")


@dataclass(frozen=True, repr=False)
class Demonstrations:
    """Concatenated episodes. Each is one player's whole round, which goes on after their death.

    Attributes:
        observations, masks: (steps, features) and (steps, choices), as the env gives them.
        actions: (steps, 7), or (steps,) if discrete. Each is legal under its mask.
        rewards, terminations, truncations: (steps,). A round that has no winner is truncated.
        acted: (steps,) False where the player was dead or the log had lost them. Clone from the others.
        lengths: (episodes,) in steps.
        last_observations, last_masks: (episodes, ...) those after each episode's last step.
        matches, rounds, agents: (episodes,) the match's id, the round's index among those given, and the
            player's name in the env, such as "t_0".
        observation_space, action_space, feature_names, action_names: the env's.
        env_options: the arguments that make that env, for the first round, with its beliefs as fitted.
    """

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminations: np.ndarray
    truncations: np.ndarray
    acted: np.ndarray
    lengths: np.ndarray
    last_observations: np.ndarray
    last_masks: np.ndarray
    matches: np.ndarray
    rounds: np.ndarray
    agents: np.ndarray
    observation_space: spaces.Space
    action_space: spaces.Space
    feature_names: list[str]
    action_names: list[str]
    env_options: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"Demonstrations({len(self)} steps, {len(self.lengths)} episodes)"

    def _select(self, episodes: np.ndarray) -> Demonstrations:
        """Keep the episodes for which `episodes`, (episodes,) bool, is true."""
        steps = np.repeat(episodes, self.lengths)
        kept = {
            name: getattr(self, name)[steps if name in BY_STEP else episodes] for name in BY_STEP + BY_EPISODE
        }
        return replace(self, **kept)

    def split(self, held_out: float = 0.2, seed: int = 0) -> tuple[Demonstrations, Demonstrations]:
        """Split by match into a training set, and a test set with the share `held_out` of the matches.

        The `seed` draws which. Each set gets at least one match.
        """
        matches = np.unique(self.matches)
        if len(matches) < 2 or not 0 < held_out < 1:
            raise InputError(
                f"A split needs two matches and a share between 0 and 1, not {len(matches)} and {held_out}."
            )
        count = np.clip(round(held_out * len(matches)), 1, len(matches) - 1)
        held = np.isin(self.matches, np.random.default_rng(seed).permutation(matches)[:count])
        return self._select(~held), self._select(held)

    def to_minari(self, dataset_id: str, **metadata: object) -> MinariDataset:
        """Store the episodes on this machine as the Minari dataset `dataset_id`, such as "dust2/people-v0".

        Infos have `action_mask` and `acted`, and `recover_environment()` gives the Gymnasium env. `metadata`,
        such as `author` and `description`, goes to Minari. A failure leaves nothing in its store.
        """
        if not (find_spec("minari") and find_spec("h5py")):
            raise InputError("This needs Minari. Install fogstrike with its `minari` extra.")
        from .adapters.minari import store

        spaces = {"observation_space": self.observation_space, "action_space": self.action_space}
        episodes = progress(self._minari_episodes(), "Storing episodes", len(self.lengths))
        return store(
            dataset_id, episodes, self.env_options | {"agent": str(self.agents[0])}, spaces | metadata
        )

    def _minari_episodes(self) -> Iterable[Any]:
        from minari.data_collector import EpisodeBuffer

        for index, stop in enumerate(np.cumsum(self.lengths)):
            steps = slice(stop - self.lengths[index], stop)
            yield EpisodeBuffer(
                observations=np.vstack([self.observations[steps], self.last_observations[index]]),
                infos={
                    "action_mask": np.vstack([self.masks[steps], self.last_masks[index]]),
                    "acted": np.append(self.acted[steps], False),
                },
                **{
                    name: getattr(self, name)[steps]
                    for name in ("actions", "rewards", "terminations", "truncations")
                },
            )


def demonstration_dataset(
    map: MapLike,
    rounds: RoundsLike,
    belief: Beliefs | None = None,
    actions: str = "multidiscrete",
    *,
    side: str | None = None,
    rules: Rules | None = None,
    senses: str = "all",
    reward: Mapping[str, float] | None = None,
) -> Demonstrations:
    """Convert logged rounds of defuse to the env's observations, masks, actions and rewards.

    A simulated round gives the actions that were taken, and any other those that follow its tracks. Hits and
    deaths are the log's. Of rounds that people shared with bots, only the people are taken.

    Args:
        map: a bundled name, a path or a `GameMap`.
        rounds: anything that `read_rounds` takes.
        belief, senses: as for an env.
        rules: by default each round's own. A log has none, and gets the default ones for its teams' sizes.
        actions: "multidiscrete", which follow the tracks; or "discrete", the choices that come nearest.
        side: "t" or "ct" for that side's players alone.
        reward: weights for some of the env's `event_names`.
    """
    game_map, rounds = load_map(map), read_rounds(rounds)
    if cause := unfit_to_clone(rounds) if len(rounds) else "there are none":
        raise InputError(f"These rounds give no demonstrations: {cause}.")
    if side not in (None, "t", "ct") or callable(reward):
        raise InputError(
            f"side is {side!r} and reward {reward!r}; give t, ct or None, and a dict of weights."
        )
    game_map.check_rounds(rounds)
    sizes = side_sizes(rounds)
    if isinstance(rules, Rules) and (sizes[0] > rules.t_players or sizes[1] > rules.ct_players):
        raise InputError(f"The rounds are {sizes[0]} against {sizes[1]}, which is more than the rules have.")
    episodes: list[dict[str, np.ndarray]] = []
    first: BatchEnv | None = None
    options: dict[str, Any] = {"senses": senses, "actions": actions, "reward": reward}
    for indices, own in progress(_batches(rounds, rules, belief), "Batches of logged rounds"):
        env = BatchEnv(Defuse, len(indices), game_map, belief, **own, **options)
        episodes += _episodes(env, rounds[indices], indices, list(reenact(env, rounds[indices])), side)
        first = first or env
    assert first is not None
    episodes.sort(key=lambda episode: episode["rounds"][0])
    if has_people(rounds):  # programs that joined the same server are left out
        by_programs = ["stretches" in one.extra and not has_people([one]) for one in rounds]
        episodes = [episode for episode in episodes if not by_programs[episode["rounds"][0]]]
    if not episodes:
        raise InputError("These rounds give no demonstrations: nobody who was asked for plays a step.")
    return Demonstrations(
        **{name: np.concatenate([one[name] for one in episodes]) for name in BY_STEP + BY_EPISODE},
        observation_space=env.single_observation_space,
        action_space=env.single_action_space,
        feature_names=env.feature_names,
        action_names=env.action_names,
        env_options={
            "map": game_map,
            "belief": dict(zip(first.sides, first.shards[0].players.beliefs, strict=True)),
            "rules": first.rules,
            "scenario": rounds[0].extra.get("scenario") if rules is None else None,
            **options,
        },
    )


def _batches(
    rounds: Rounds, rules: Rules | None, belief: Beliefs | None
) -> list[tuple[list[int], dict[str, Any]]]:
    """Group rounds that can share an env. Returns each group's indices, with its rules and scenario."""
    t_players, ct_players = (max(size, 1) for size in side_sizes(rounds))
    groups = defaultdict(list)
    for index, one in enumerate(rounds):
        usual = {
            "t_players": t_players,
            "ct_players": ct_players,
            "field_of_view": one.extra.get("field_of_view", Rules.field_of_view),
        }
        own = one.extra.get("rules", usual)
        fits = rules is None or own == rules.to_dict()
        groups[
            json.dumps(
                [own if rules is None else None, one.extra.get("scenario") if belief and fits else None]
            )
        ].append(index)
    batches = []
    for key, indices in groups.items():
        own, scenario = json.loads(key)
        options = {"rules": rules or rules_from(Rules, own), "scenario": scenario}
        batches += [(indices[at : at + BATCH_ROUNDS], options) for at in range(0, len(indices), BATCH_ROUNDS)]
    return batches


def _episodes(
    env: BatchEnv, rounds: Rounds, indices: Sequence[int], moments: Sequence[Moment], side: str | None
) -> Iterable[dict[str, Any]]:
    names = ("observations", "masks", "actions", "known", "events", "potentials", "present")
    observations, masks, actions, known, events, potentials, present = (
        np.stack([getattr(moment, name) for moment in moments]) for name in names
    )
    if actions.ndim == 4:  # a gun that was picked up, for one, cannot be drawn
        actions *= np.take_along_axis(masks, actions + MASK_STARTS, axis=-1)
    for game, one in enumerate(rounds):
        steps, won = present[:, game].sum() - 1, one.winner >= 0
        potentials[steps, game] *= not won
        events[:steps, game, :, PROGRESS] = np.diff(potentials[: steps + 1, game], axis=0)
        last = np.arange(steps) == steps - 1
        for slot in player_slots(one, list(env.rules.sides().values())):
            if known[:, game, slot].any() and side in (None, env.agents[slot].partition("_")[0]):
                own = (slice(steps), game, slot)
                yield {
                    "observations": observations[own].copy(),
                    "masks": masks[own].copy(),
                    "actions": actions[own].copy(),
                    "rewards": events[own] @ env.reward_weights,
                    "terminations": last & won,
                    "truncations": last & (not won),
                    "acted": known[own].copy(),
                    "lengths": [steps],
                    "last_observations": observations[steps, game, slot, None].copy(),
                    "last_masks": masks[steps, game, slot, None].copy(),
                    "matches": [one.match],
                    "rounds": [indices[game]],
                    "agents": [env.agents[slot]],
                }
