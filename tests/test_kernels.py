"""Every game, bot and belief, under numba's bounds checks and as plain Python.

CI runs the tests marked `bounds` a second time with NUMBA_BOUNDSCHECK=1, under which an index past the end
of an array raises `IndexError`. Run as a script, this file plays the envs of a pickle and stores the results.
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fogstrike.agents import LearnedBot, fit_book_bot, fit_kronis_bot, load_bot
from fogstrike.agents.registry import built_in
from fogstrike.envs import Logs, simulate
from fogstrike.envs.batch import BatchEnv
from fogstrike.games.catalogue import GAMES
from fogstrike.maps import load_map
from fogstrike.predictors import MODELS, fit_predictor

pytestmark = pytest.mark.slow
MAPS = {"defuse": "tiny", "deathmatch": "tiny", "course": "level-45"}  # a level with every kind of point


def play(game, games, steps, **options):
    """Play an env whose learners act at random. Returns each step's observations, rewards and beliefs."""
    env, results = BatchEnv(GAMES[game], games, MAPS[game], **options), []
    env.single_action_space.seed(0)
    observation, info = env.reset(seed=0)
    for _ in range(steps):
        actions = np.zeros((*observation.shape[:2], *env.single_action_space.shape), int)
        for index in np.ndindex(games, len(env.learners)):
            agent = index[0], env.learners[index[1]]
            actions[agent] = env.single_action_space.sample(info["action_mask"][agent])
        observation, reward, *_, info = env.step(actions)
        results.append({"observation": observation, "reward": reward, "events": info["events"]})
        if options.get("belief"):
            results[-1]["belief"] = env.belief(env.sides[0])
    return {name: np.stack([step[name] for step in results]) for name in results[0]}


def check_play(game, **options):
    """Seventeen games leave the beliefs' last block of sixteen nearly empty, and some rounds end."""
    results = play(game, 17, 80, max_steps=60, **options)
    assert np.abs(results["observation"]).max() <= 1 and np.isfinite(results["reward"]).all()
    return results


@pytest.fixture(scope="module")
def rounds():
    return simulate("tiny", count=20)


@pytest.fixture(scope="module")
def beliefs(rounds):
    return {name: fit_predictor(name, load_map("tiny"), rounds, "all") for name in MODELS}


@pytest.mark.parametrize("actions", ["multidiscrete", "discrete"])
@pytest.mark.parametrize("game", GAMES)
@pytest.mark.bounds
def test_random_learners_stay_in_bounds(game, actions):
    check_play(game, actions=actions, images=True, record=True)


@pytest.mark.parametrize(("game", "bot"), [(game, bot) for game in GAMES for bot in built_in(game)])
@pytest.mark.bounds
def test_built_in_bots_stay_in_bounds(game, bot, rounds):
    check_play(game, bots=bot, logs=Logs(rounds) if bot == "logged" else None)


@pytest.mark.parametrize("kind", ["learned", "kronis", "book", "spliced"])
@pytest.mark.bounds
def test_fitted_bots_stay_in_bounds(kind, rounds, beliefs, tmp_path):
    rounds.save(logs := tmp_path / "rounds.parquet")
    make = {
        "learned": lambda: load_bot(LearnedBot("tiny", 16), "tiny", belief=beliefs["tactical"]),
        "kronis": lambda: fit_kronis_bot("tiny", rounds, belief=beliefs["hsmm"], hidden=[2], folds=2),
        "book": lambda: fit_book_bot("tiny", rounds, count=2, spacing=1.0),
        "spliced": lambda: load_bot(f"spliced(rounds={str(logs)!r})", "tiny", belief=beliefs["clock"]),
    }
    check_play("defuse", bots=make[kind]())


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.bounds
def test_beliefs_stay_in_bounds(model, beliefs):
    totals = check_play("defuse", belief=beliefs[model], bots="scripted")["belief"].sum(axis=-1)
    np.testing.assert_allclose(totals[totals > 0], 1, atol=1e-3)


def test_plain_python_agrees_with_compiled_code(beliefs, tmp_path):
    tactical = beliefs["tactical"]
    hunter, veteran, learned = (
        load_bot(bot, "tiny", belief=tactical) for bot in ("hunter", "veteran", LearnedBot("tiny", 8, seed=1))
    )
    envs = [
        {"game": "defuse", "belief": beliefs["hsmm"], "bots": "scripted"},
        {"game": "defuse", "belief": beliefs["pf"], "bots": {"ct": hunter}, "actions": "discrete"},
        {"game": "defuse", "belief": tactical, "bots": {"t": veteran, "ct": learned}},
        {"game": "deathmatch", "bots": "scripted"},
        {"game": "course", "bots": "scripted"},
    ]
    envs = [{"games": 1, "steps": 20, **options} for options in envs]
    (file := tmp_path / "envs.pickle").write_bytes(pickle.dumps(envs))
    subprocess.run([sys.executable, __file__, file], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
    for options, plain in zip(envs, pickle.loads(file.read_bytes()), strict=True):
        compiled = play(**options)
        assert compiled["events"].any()
        for name, values in compiled.items():
            # Rounding may put a few of the 1,000 particles of `pf` on the other side of a cell's edge.
            tolerance = 5e-3 if name == "belief" else 1e-3
            np.testing.assert_allclose(plain[name], values, atol=tolerance, err_msg=f"{name} of {options}")


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_bytes(pickle.dumps([play(**options) for options in pickle.loads(file.read_bytes())]))
