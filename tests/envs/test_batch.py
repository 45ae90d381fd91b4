"""How games are batched, threaded or moved between processes changes nothing."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_equal

import fogstrike
from fogstrike._base.errors import InputError
from fogstrike.envs import defuse_v0
from fogstrike.games.engine.actions import SIZES
from fogstrike.maps import draw_map

HEAVY = {
    *("torch", "stable_baselines3", "sb3_contrib", "ray", "pygame", "polars", "pyarrow", "matplotlib"),
    *("sklearn", "pooch", "typer", "rich", "joblib", "ot", "kmedoids", "awpy"),
    *("scipy.sparse", "scipy.stats", "scipy.optimize", "scipy.spatial", "scipy.ndimage"),
}


def run(env, games=slice(None), steps=60, seed=0):
    """What the listed games return. Each game's actions depend on its number alone."""
    env.reset(seed=seed)
    actions = np.random.default_rng(0).integers(SIZES, size=(8, steps, len(env.agents), len(SIZES)))
    results = []
    for step in range(steps):
        *arrays, info = env.step(actions[: env.num_envs, step])
        results.append(
            [array[games] for array in (*arrays, info["action_mask"], info["events"], env.state())]
        )
    return results


@pytest.mark.parametrize("belief", ["hsmm", "pf", "tactical"])
@pytest.mark.parametrize("game", ["defuse", "deathmatch"])
def test_batch_size_and_threads_change_nothing(module, short, game, belief):
    bots = {"defuse": {"ct": "hunter"}, "deathmatch": {"blue": "scripted"}}[game]
    make = partial(module.batch_env, **short, belief=belief, bots=bots)
    expected = run(make(5))
    assert sum(step[2][:, 0].sum() for step in expected) >= 5
    assert_equal(run(make(5, threads=3)), expected)
    assert_equal(run(make(2)), [[array[:2] for array in step] for step in expected])


def test_threads_keep_the_order_of_endings_images_and_records(module, short):
    envs = [module.batch_env(5, **short, images=True, record=True, max_steps=2, threads=n) for n in (1, 2)]
    idle, infos = np.zeros((5, len(envs[0].agents), len(SIZES)), int), []
    for env in envs:
        run(env, steps=3)
        infos.append(env.step(idle)[-1])
    assert_equal(*infos)
    assert infos[0]["ended"].tolist() == [0, 1, 2, 3, 4]
    assert_equal(*([(one.number, one.fingerprint) for one in env.take_rounds()] for env in envs))


def test_a_batch_may_mix_maps():
    options = {"belief": "uniform", "bots": {"ct": "scripted"}, "max_steps": 15}
    hall = draw_map("#########\n#AACCCBB#\n#..CC...#\n#.#####.#\n#.TTTTT.#\n#########", name="hall")
    mixed = defuse_v0.batch_env(4, ["tiny", hall], record=True, **options)
    for name, games in (("tiny", slice(2)), (hall, slice(2, 4))):
        alone = defuse_v0.batch_env(4, name, **options)
        assert_equal(run(mixed, games, 20), run(alone, games, 20))
        cells = alone.game_map.n_cells
        assert_equal(mixed.belief("t")[games, :, :cells], alone.belief("t")[games])
        assert not mixed.belief("t")[games, :, cells:].any()
    assert {one.map_name for one in mixed.take_rounds()} == {"tiny", "hall"}


def test_each_finished_game_has_its_own_last_observation():
    """A cap of one step more shows what the games looked like when the shorter cap ended them."""
    cut, longer = (defuse_v0.batch_env(3, "tiny", max_steps=steps) for steps in (2, 3))
    actions = np.random.default_rng(0).integers(SIZES, size=(3, 10, len(SIZES)))
    for env in (cut, longer):
        env.reset(seed=0), env.step(actions)
    info = cut.step(actions)[-1]
    assert_equal(info["terminal_observation"], longer.step(actions)[0])
    assert_equal(info["terminal_state"], longer.state())
    assert len(np.unique(info["terminal_observation"], axis=0)) == 3


def test_neighbouring_seeds_share_no_game():
    env = defuse_v0.batch_env(8, bots="random")
    states = np.concatenate([run(env, steps=3, seed=seed)[-1][-1] for seed in range(3)])
    assert len(np.unique(states, axis=0)) == 24


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (np.zeros((2, 10), int), r"shape \(2, 10\); they need \(2, 10, 7\)"),
        ([[0], [0, 1]], "ragged"),
        (np.zeros((2, 10, 7), bool), "must be integers"),
    ],
)
def test_wrong_actions(actions, message):
    env = defuse_v0.batch_env(2, "tiny")
    for early in (partial(env.step, actions), env.state, env.action_masks, partial(env.view, "t")):
        with pytest.raises(InputError, match="Call reset"):
            early()
    env.reset()
    with pytest.raises(InputError, match=message):
        env.step(actions)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.slow
def test_an_env_goes_on_in_another_process(method):
    """Its threads have been started, and the child does not inherit them."""
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    env = defuse_v0.batch_env(2, "tiny", "uniform", bots={"ct": "scripted"}, threads=2)
    run(env, steps=3)
    actions = np.ones((2, 10, len(SIZES)), int)
    with multiprocessing.get_context(method).Pool(1) as pool:
        theirs = pool.apply_async(env.step, (actions,)).get(timeout=600)
    assert_equal(theirs, env.step(actions))


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_importing_loads_nothing_heavy():
    """numba imports the bare `scipy` to check its version, which loads none of its parts."""
    loaded = set(python("import sys, fogstrike.envs; print(*sys.modules)"))
    assert "pettingzoo" in loaded
    assert not loaded & HEAVY


@pytest.mark.slow  # with no cache, it compiles the game
def test_a_read_only_install_plays(tmp_path):
    """Files stand where the caches would go, so that not even root can write them."""
    source, package = Path(fogstrike.__file__).parent, tmp_path / "fogstrike"
    for folder in (
        ".",
        "_base",
        "rounds",
        "maps",
        "senses",
        "predictors",
        "viewer",
        "games",
        "agents",
        "envs",
    ):
        skip = (lambda _, names: set(names) - {"__init__.py"}) if folder == "." else None
        shutil.copytree(
            source / folder, package / folder, ignore=skip or shutil.ignore_patterns("__pycache__")
        )
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (blocked := tmp_path / "home").touch()
    homes = dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "FOGSTRIKE_CACHE", "NUMBA_CACHE_DIR"), str(blocked / "x")
    )
    before = set(tmp_path.rglob("*"))
    code = """
import fogstrike.envs
env = fogstrike.envs.defuse_v0.parallel_env("tiny")
env.reset(seed=0)
print(fogstrike.__file__, len(env.step(dict.fromkeys(env.agents, [1] * 7))[0]))
"""
    assert python(code, cwd=tmp_path, env=os.environ | homes) == [str(package / "__init__.py"), "10"]
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("options", [{}, {"threads": 2}, {"actions": "discrete"}], ids=str)
def test_buffers_of_ones_own_get_what_new_arrays_would(options):
    def by_name(observation, reward, terminated, truncated, info):
        return {
            "observation": observation,
            "reward": reward,
            "terminated": terminated,
            "truncated": truncated,
            **{name: info[name] for name in ("alive", "action_mask", "events")},
        }

    usual, buffered = (defuse_v0.batch_env(3, "tiny", "uniform", max_steps=4, **options) for _ in range(2))
    first, space = usual.reset(seed=0)[0], usual.single_action_space
    room = np.full_like(first, np.nan)
    assert buffered.reset(seed=0, out={"observation": room})[0] is room
    assert_equal(room, first)
    sizes = space.nvec if space.shape else space.n
    actions = np.random.default_rng(0).integers(sizes, size=(9, 3, 10, *space.shape))
    steps = [by_name(*usual.step(one)) for one in actions]
    expected = {name: np.array([step[name] for step in steps]) for name in steps[0]}
    rollout = {name: np.ones_like(column) for name, column in expected.items()}
    for step, chosen in enumerate(actions):
        out = {name: column[step] for name, column in rollout.items()}
        assert all(array is out[name] for name, array in by_name(*buffered.step(chosen, out)).items())
    assert_equal(rollout, expected)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ({"reward": np.zeros((2, 10))}, "float64 of shape .* must be a numpy array, float32"),
        ({"reward": np.zeros((3, 10), np.float32)}, r"shape \(2, 10\)"),
        ({"alive": np.zeros((10, 2), bool).T}, "writable and contiguous"),
        ({"alive": np.frombuffer(bytes(20), bool).reshape(2, 10)}, "writable and contiguous"),
        ({"alive": [[True] * 10] * 2}, "is a list"),
        ({"obs": np.zeros(1)}, "some of these names: observation"),
        (np.zeros(1), "must be a dict"),
    ],
)
def test_a_buffer_that_does_not_fit_is_refused_before_anything_is_played(out, message):
    env = defuse_v0.batch_env(2, "tiny")
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(InputError, match=message):
        env.step(np.ones((2, 10, len(SIZES)), int), out)
    assert_equal(env.state(), before)
