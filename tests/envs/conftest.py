"""Drivers, which make every adapter look alike, so that one test can serve them all."""

from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pytest

from fogstrike.agents import fit_book_bot, fit_kronis_bot, load_bot
from fogstrike.agents.registry import BUILT_IN, built_in
from fogstrike.envs import course_v0, deathmatch_v0, defuse_v0
from fogstrike.envs.simulation import simulate_game
from fogstrike.games import CourseRules, DeathmatchRules, Rules

TRAINED = Path(__file__).parents[1] / "fixtures" / "policy-v1.bot"
MODULES = {"defuse": defuse_v0, "deathmatch": deathmatch_v0, "course": course_v0}
SHORT_GAMES = {
    "defuse": {"map": "tiny", "rules": Rules(t_players=3, ct_players=3, round_seconds=20, fuse_seconds=10)},
    "deathmatch": {"map": "tiny", "rules": DeathmatchRules(players=6, teams=2, round_seconds=20)},
    "course": {"level": 2, "rules": CourseRules(round_seconds=20)},
}


class Step(NamedTuple):
    """The first game's step, by learner. After an ending, `observation` and `mask` are the next round's."""

    observation: Any
    mask: np.ndarray
    reward: np.ndarray
    events: np.ndarray
    terms: np.ndarray
    terminated: bool
    truncated: bool
    winner: int
    last_observation: Any
    last_state: np.ndarray | None


def stacked(observations):
    """From a list by learner to arrays with a row for each."""
    if isinstance(observations[0], dict):
        return {key: np.stack([one[key] for one in observations]) for key in observations[0]}
    return np.stack(observations)


def rows_of(observation, rows):
    if isinstance(observation, dict):
        return {key: value[rows] for key, value in observation.items()}
    return observation[rows]


def under_one_name(observation):
    """Without the second name that the vector has beside a mask, which must be the same."""
    if isinstance(observation, dict) and "observations" in observation:
        np.testing.assert_array_equal(observation.pop("observations"), observation["observation"])
    return observation


class Driver:
    """Steps `env`, whose own methods are on `core`. `raw` and `info` are what it last returned."""

    games = 1

    def __init__(self, game, options):
        self.env = self.make(game, options)
        self.core = getattr(self.env, "unwrapped", self.env)
        self.batch = getattr(self.core, "batch", self.core)
        self.learners = self.batch.learners
        self.names = [self.batch.agents[slot] for slot in self.learners]

    def reset(self, seed=None):
        self.raw, self.info = self.env.reset(seed=seed)
        return self.observation(self.raw)

    def observation(self, raw):
        return under_one_name(self.rows(raw))

    def step(self, actions):
        self.raw, reward, terminated, truncated, self.info = self.env.step(self.laid_out(actions))
        flags = bool(self.rows(terminated).all()), bool(self.rows(truncated).all())
        results = [self.rows(values) for values in (reward, self.core.events(), self.core.reward_terms())]
        ending = self.ending() if any(flags) else (-1, None, None)
        return Step(self.observation(self.raw), self.mask(), *results, *flags, *ending)

    def mask(self):
        return self.rows(self.core.action_masks())

    def ask(self, policy, side):
        return self.rows(policy(self.raw))

    def learners_info(self):
        return self.info


class Batch(Driver):
    games = 2

    def make(self, game, options):
        return MODULES[game].batch_env(self.games, **options)

    def rows(self, values):
        return values[0, self.learners]

    def observation(self, raw, prefix=""):
        extras = {key: self.rows(self.info[prefix + key]) for key in self.batch.extra_spaces}
        return {"observation": self.rows(raw), **extras} if extras else self.rows(raw)

    def laid_out(self, actions):
        everybody = np.zeros((self.games, len(self.batch.agents), *actions.shape[1:]), actions.dtype)
        everybody[:, self.learners] = actions
        return everybody

    def ending(self):
        last = self.observation(self.info["terminal_observation"], "terminal_")
        return self.info["winner"][0], last, self.info["terminal_state"][0]

    def ask(self, policy, side):
        team = self.batch.teams[side]
        return policy(self.raw[:, team])[0, self.learners - team.start]

    def learners_info(self):
        """Any key that this does not know is taken whole."""
        by_agent = ("alive", "action_mask", "events", "image")
        mine = {key: self.rows(value) if key in by_agent else value for key, value in self.info.items()}
        return {key: value for key, value in mine.items() if not key.startswith("terminal_")}


class Parallel(Driver):
    def make(self, game, options):
        return MODULES[game].parallel_env(**options)

    def rows(self, values):
        return stacked([values[name] for name in self.names])

    def laid_out(self, actions):
        return dict(zip(self.names, actions, strict=True))

    def winner(self):
        return self.info[self.names[0]]["winner"]

    def ending(self):
        ending = self.winner(), self.observation(self.raw), self.core.state()
        self.reset()
        return ending


class Turns:
    """An AEC env, a whole cycle at a time, read only through `last`."""

    def __init__(self, env):
        self.env, self.unwrapped = env, env.unwrapped

    def reset(self, seed):
        self.env.reset(seed=seed)
        return {agent: self.env.observe(agent) for agent in self.env.agents}, dict(self.env.infos)

    def step(self, actions):
        env = self.env
        for agent in env.agent_iter(len(actions)):
            env.step(actions[agent])
        if env.unwrapped.reason:
            lasts = {}
            for agent in env.agent_iter():
                lasts[agent] = env.last()
                env.step(None)
            return tuple({agent: last[k] for agent, last in lasts.items()} for k in range(5))
        observations = {agent: env.observe(agent) for agent in env.agents}
        return observations, env.rewards, env.terminations, env.truncations, env.infos


class Aec(Parallel):
    def make(self, game, options):
        return Turns(MODULES[game].env(**options))


class Gym(Parallel):
    def make(self, game, options):
        return gymnasium.make(f"fogstrike.envs:{game.capitalize()}-v0", **options)

    def rows(self, values):
        return stacked([values])

    def laid_out(self, actions):
        return actions[0]

    def winner(self):
        return self.info["winner"]


class GymVector(Driver):
    games = 2

    def make(self, game, options):
        return gymnasium.make_vec(
            f"fogstrike.envs:{game.capitalize()}-v0", self.games, autoreset_mode="SameStep", **options
        )

    def rows(self, values):
        return rows_of(values, slice(len(self.learners)))

    def laid_out(self, actions):
        return np.concatenate([actions] * self.games)

    def ending(self):
        final, last = self.info["final_info"], under_one_name(stacked([self.info["final_obs"][0]]))
        return final["winner"][0], last, final["terminal_state"][0]


class Sb3(GymVector):
    def make(self, game, options):
        return MODULES[game].vec_env(self.games, **options)

    def reset(self, seed=None):
        if seed is not None:
            self.env.seed(seed)
        self.raw, self.info = self.env.reset(), []
        return self.rows(self.raw)

    def step(self, actions):
        self.raw, reward, done, self.info = self.env.step(self.laid_out(actions))
        results = [self.rows(values) for values in (reward, self.env.events(), self.env.reward_terms())]
        ending, first = (False, False, -1, None, None), self.info[0]
        if done[0]:
            last = stacked([info["terminal_observation"] for info in self.rows(self.info)])
            cut = first["TimeLimit.truncated"]
            ending = not cut, cut, first["winner"], last, first["terminal_state"]
        return Step(self.rows(self.raw), self.mask(), *results, *ending)


DRIVERS = {"batch": Batch, "parallel": Parallel, "aec": Aec, "gym": Gym, "vector": GymVector, "sb3": Sb3}


def _drive(adapter, game, alone=True, **options):
    """With `alone`, the first agent is the only learner, as in Gymnasium."""
    options = SHORT_GAMES[game] | options
    if alone and adapter not in ("gym", "vector"):
        sides = options["rules"].sides()
        options["bots"] = dict.fromkeys(sides, "scripted") | options.get("bots", {})
        options["bots"][options.pop("agent", f"{next(iter(sides))}_0")] = None
    return DRIVERS[adapter](game, options)


@pytest.fixture(scope="session")
def drive():
    return _drive


@pytest.fixture(params=DRIVERS)
def adapter(request):
    return request.param


@pytest.fixture(params=MODULES)
def game(request):
    return request.param


@pytest.fixture
def module(game):
    return MODULES[game]


@pytest.fixture
def short(game):
    """Arguments that make the game's rounds short."""
    return SHORT_GAMES[game]


@pytest.fixture(scope="session")
def every_bot(tmp_path_factory):
    """By game: each built-in name, and the path of a stored bot of each kind, a trained one included."""
    bots, folder = {game: list(built_in(game)) for game in BUILT_IN}, tmp_path_factory.mktemp("bots")
    bots["defuse"].remove("logged")  # it needs logs, and cannot be a function; test_logged.py has its checks
    for game in ("defuse", "deathmatch"):
        table = MODULES[game].batch_env(1, **SHORT_GAMES[game]).shards[0]
        game_map, rules = table.game.game_map, table.game.rules
        rounds = simulate_game(type(table.game), game_map, rules, "scripted", 6, seed=0)
        stored = [fit_kronis_bot(game_map, rounds, hidden=[4], folds=2)]
        if game == "defuse":
            stored += [fit_book_bot(game_map, rounds, count=2, spacing=0.1), load_bot(TRAINED, game_map)]
            stored += [load_bot(TRAINED.with_name("learned-v1.bot"), game_map)]
        for bot in stored:
            bot.save(folder / f"{game}-{bot.kind}")
            bots[game].append(folder / f"{game}-{bot.kind}")
    return bots
