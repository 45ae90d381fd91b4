"""What holds in every game and every adapter."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_equal

from fogstrike._base.errors import InputError
from fogstrike.agents import load_bot
from fogstrike.envs.options import action_sizes
from fogstrike.games.engine.actions import FIRE, IDLE_MASK, MASK_STARTS, SIZES
from fogstrike.predictors.registry import MODELS
from fogstrike.rounds.types import Event

STEPS = 90  # at least two of the short rounds


def random_actions(driver, steps, seed=0):
    sizes = action_sizes(driver.batch.single_action_space)
    return np.random.default_rng(seed).integers(sizes, size=(steps, len(driver.learners), *sizes.shape))


def play(driver, steps=STEPS, seed=3):
    return [driver.reset(seed), *map(driver.step, random_actions(driver, steps))]


def endings(steps):
    return [step for step in steps if step.terminated or step.truncated]


def test_an_adapter_plays_the_batchs_game(drive, game, adapter):
    options = {"belief": None if game == "course" else "hsmm", "images": True, "record": True}
    driver, reference = drive(adapter, game, **options), drive("batch", game, **options)
    played = play(driver)
    assert_equal(played, play(reference))

    steps, core = played[1:], driver.core
    assert len(endings(steps)) >= 2
    assert not any(step.truncated for step in steps)  # the round's own clock is a termination
    for step in steps:
        assert step.observation["observation"][0] in driver.batch.single_observation_space
        assert step.observation["image"][0] in driver.batch.single_image_space
        assert np.add.reduceat(step.mask, MASK_STARTS, axis=1).all()
        assert step.terms.sum(axis=1) == pytest.approx(step.reward, abs=1e-6)
        assert_equal(step.terms, step.events * core.reward_weights)
    for step in endings(steps):
        assert step.last_state in driver.batch.single_state_space
        assert step.last_observation["observation"][0] in driver.batch.single_observation_space
        assert (step.last_observation["observation"] != step.observation["observation"]).any()
        if game != "course" or step.winner == 0:
            assert step.events[0, core.event_names.index("result")] == {0: 1, 1: -1, -1: 0}[step.winner]

    side = core.sides[0]
    assert_equal([field[0] for field in core.view(side)], [field[0] for field in reference.core.view(side)])
    assert_equal(np.atleast_2d(core.state())[0], reference.core.state()[0])
    if game != "course":
        assert_equal(core.belief(side)[0], reference.core.belief(side)[0])
        assert core.belief(side)[0].sum() == pytest.approx(core.view(side).opponents_alive[0], abs=1e-3)
    blocks = [core.feature_names[where] for where in core.observation_slices.values()]
    assert sum(blocks, []) == core.feature_names
    assert [{name.split(".")[0] for name in names} for names in blocks] == [
        {b} for b in core.observation_slices
    ]
    recorded = {one.fingerprint for one in core.take_rounds()}
    assert len(recorded) >= len(endings(steps))
    assert recorded <= {one.fingerprint for one in reference.core.take_rounds()}


@pytest.mark.parametrize("adapter", ["parallel", "aec", "sb3"])
def test_many_learners_play_the_batchs_game(drive, game, adapter):
    assert_equal(play(drive(adapter, game, alone=False)), play(drive("batch", game, alone=False)))


def test_only_a_cap_truncates(drive, game, adapter):
    steps = play(drive(adapter, game, max_steps=2), 6)[1:]
    assert [(step.terminated, step.truncated) for step in steps] == [(False, False), (False, True)] * 3


def test_keys_stay_and_what_was_returned_is_never_overwritten(drive, game, adapter):
    driver = drive(adapter, game, max_steps=5)
    driver.reset(0)
    kept = [((driver.raw, driver.info), copy.deepcopy((driver.raw, driver.info)))]
    keys = set(driver.info) if adapter != "sb3" else set()
    for actions in random_actions(driver, 12):
        driver.step(actions)
        kept.append(((driver.raw, driver.info), copy.deepcopy((driver.raw, driver.info))))
        if keys:  # Gymnasium and Stable-Baselines3 mark an ending by adding keys
            assert {key for key in driver.info if "final" not in key} == keys
    for returned, snapshot in kept:
        assert same(returned, snapshot)


def same(a, b):
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) or getattr(a, "dtype", None) == np.dtype(object):
        return len(a) == len(b) and all(map(same, a, b))
    return np.asarray(a).tobytes() == np.asarray(b).tobytes() if a is not None else b is None


def test_the_dead_keep_their_slot_and_are_paid_the_result(drive, adapter):
    driver, paid = drive(adapter, "defuse"), []
    rush, dead = driver.core.policy("rusher", "t"), False
    driver.reset(0)
    for _ in range(400):
        step = driver.step(driver.ask(rush, "t") * (np.arange(len(SIZES)) != FIRE))  # unarmed, to die early
        if dead and step.terminated:
            paid.append(step.terms[0, 0])
            assert step.terms[0, 0] == np.sign(step.reward[0]) == (1 if step.winner == 0 else -1)
        dead = not step.observation[0, 0]
        assert not dead or (step.mask[0] == IDLE_MASK).all()
    assert set(paid) == {-1, 1}


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_goes_on_as_the_original_does(drive, game, adapter, clone):
    driver = drive(adapter, game, belief=None if game == "course" else "pf", record=True, max_steps=12)
    play(driver, 5)
    driver.env, driver.core, driver.batch = clone(original := (driver.env, driver.core, driver.batch))
    actions = random_actions(driver, 20, seed=1)
    copied = [driver.step(one) for one in actions]
    driver.env, driver.core, driver.batch = original
    assert_equal(copied, [driver.step(one) for one in actions])


def test_a_seed_repeats_and_another_differs(drive, game, adapter):
    driver = drive(adapter, game)
    first = play(driver, 20)
    if game != "course":  # which has no randomness
        assert not same(first, play(driver, 20, seed=4))
    assert_equal(first, play(driver, 20))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint64])
def test_actions_may_be_of_any_integer_type(drive, adapter, dtype):
    driver = drive(adapter, "defuse")
    expected = play(driver, 5)[1:]
    driver.reset(3)
    assert_equal([driver.step(one) for one in random_actions(driver, 5).astype(dtype)], expected)


def test_a_masked_choice_does_nothing(drive, game, adapter):
    wild, tame, masked = drive(adapter, game), drive(adapter, game), 0
    wild.reset(0), tame.reset(0)
    for actions in random_actions(wild, 50):
        legal = np.take_along_axis(wild.mask(), MASK_STARTS + actions, axis=1)
        masked += np.count_nonzero(~legal)
        assert_equal(wild.step(actions), tame.step(actions * legal))
    assert masked > 20


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (np.zeros((1, len(SIZES))), "must be .*integers"),
        (np.full((1, len(SIZES)), 99), "t_0's direction is 99.* from 0 to 31"),
        (-np.eye(1, len(SIZES), 4, int), "t_0's fire is -1.* from 0 to 2"),
    ],
)
def test_a_wrong_action_is_named_and_changes_nothing(drive, adapter, actions, message):
    driver = drive(adapter, "defuse")
    expected = play(driver, 3)[1:]
    driver.reset(3)
    with pytest.raises(InputError, match=message):
        driver.step(actions)
    assert_equal([driver.step(one) for one in random_actions(driver, 3)], expected)


def test_frames_show_the_game(drive, game, adapter):
    driver = drive(adapter, game, render_mode="rgb_array")
    driver.reset(0)
    before = np.array(driver.core.render(), ndmin=4)[0]
    play(driver, 3)
    assert (before.dtype, before.shape[2]) == (np.uint8, 3)
    assert (np.array(driver.core.render(), ndmin=4)[0] != before).any()


def test_a_window_shows_the_frame(drive, adapter):
    pygame = pytest.importorskip("pygame")
    shown, drawn = (drive(adapter, "defuse", render_mode=mode) for mode in ("human", "rgb_array"))
    shown.reset(0), drawn.reset(0)
    if adapter == "batch":  # the others show every step unasked
        shown.core.render()
    screen = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    shown.core.close()
    assert_equal(screen, np.array(drawn.core.render(), ndmin=4)[0])
    assert not pygame.display.get_init()


def test_every_bot_plays_as_an_opponent_and_as_a_function(drive, game, adapter, every_bot):
    """Moving the learner as `policy` says gives the very round that the bot plays by itself."""
    sides = drive("batch", game).core.sides
    for bot in every_bot[game]:
        options = {"bots": dict.fromkeys(sides, bot), "record": True, "max_steps": 25}
        driver = drive(adapter, game, **options)
        policy = driver.core.policy(bot, sides[0])
        driver.reset(5)
        while not endings([driver.step(driver.ask(policy, sides[0]))]):
            pass
        options["bots"][driver.names[0]] = load_bot(bot, driver.core.game_map, game)
        alone = drive("batch", game, alone=False, **options).core
        alone.reset(5)
        while 0 not in (info := alone.step(np.zeros((2, len(alone.agents), len(SIZES)), int))[-1])["ended"]:
            alone.take_rounds()
        expected = alone.take_rounds()[info["ended"].tolist().index(0)]
        found = driver.core.take_rounds()
        assert any(same((one.position, one.yaw), (expected.position, expected.yaw)) for one in found), bot
        assert (expected.position[0] != expected.position[-1]).any() or bot in ("idle", "lurker"), bot


class Lurkers:
    """The first player runs about and fires at random. The others stand still, and so are silent."""

    def __init__(self):
        self.random = np.random.default_rng(0)

    def __call__(self, observations):
        actions = np.zeros((*observations.shape[:2], len(SIZES)), int)
        actions[:, 0] = self.random.integers(SIZES)
        return actions


def leaks(drive, adapter, game, side, belief, bots, **more):
    """What differs, for `side`, when the silent opponents whom it does not see are somewhere else."""
    sides = drive("batch", game).core.sides
    side, other = sides[side], sides[1 - side]
    options = {"agent": f"{side}_0", "belief": belief, "images": True, "record": True, **more}
    real, twin = (drive(adapter, game, bots={other: Lurkers()}, **options) for _ in range(2))
    policies = [[one.core.policy(bot, side) for bot in bots] for one in (real, twin)]
    real.reset(1), twin.reset(1)
    lurkers, random = np.arange(len(real.batch.agents))[real.batch.teams[other]][1:], np.random.default_rng(0)
    real_state, twin_state = (one.batch.shards[0].game.state for one in (real, twin))
    found, moves = set(), 0
    for actions in random_actions(real, 90):
        before = real_state.scene.players[0].copy()
        steps = [real.step(actions)]
        if not endings(steps):
            moves += move_unseen(real.core, side, lurkers, before, twin_state.scene.players[0], random)
        steps.append(twin.step(actions))
        known = [
            {
                "observation": step.observation["observation"],
                "image": step.observation["image"],
                "mask and reward": step[1:],
                "info": one.learners_info(),
                "view": one.core.view(side),
                "belief": one.core.belief(side),
                **{f"bot {bot}": one.ask(policy, side) for bot, policy in zip(bots, asked, strict=True)},
            }
            for one, step, asked in zip((real, twin), steps, policies, strict=True)
        ]
        found |= {key for key in known[0] if not same(known[0][key], known[1][key])}
        twin_state.scene.players[0, lurkers] = real_state.scene.players[0, lurkers]
        twin_state.gear[0, lurkers] = real_state.gear[0, lurkers]
        twin_state.scene.round[0] = real_state.scene.round[0]  # a carried bomb moved with its carrier
    kinds = np.concatenate([one.events["kind"] for one in real.core.take_rounds()])
    assert moves > 20 and Event.KILL in kinds  # there was something to hide, and something to see
    return found


def feet_of(players):
    return np.stack([players[axis] for axis in "xyz"], axis=-1)


def in_anybodys_sight(game, team):
    """Whether the centre of each cell is in line with one of the team, and not well behind them."""
    offset = (game.game_map.centers[:, None] - feet_of(team))[..., :2]
    ahead = offset[..., 0] * team["facing_x"] + offset[..., 1] * team["facing_y"] > 0
    return (game.game_map.can_see(game.game_map.centers[:, None], feet_of(team)) & ahead & team["alive"]).any(
        axis=1
    )


def is_alone(point, before, after):
    """Whether nobody who moves in this step comes near enough to touch somebody at the point."""
    moved = (feet_of(before) != feet_of(after)).any(axis=1)
    ways = np.linspace(feet_of(before)[moved], feet_of(after)[moved], 5)
    return not (np.linalg.norm(ways - point, axis=-1) < 70).any()


def move_unseen(core, side, lurkers, before, players, random):
    """Put those unseen at both ends of the coming step on other unseen cells, clear of bodies and things."""
    game_map, game = core.game_map, getattr(core, "batch", core).shards[0].game
    now, after = game.state.scene.round[0], game.state.scene.players[0]
    free = ~in_anybodys_sight(game, after[game.teams[game.sides.index(side)]])
    free &= ~in_anybodys_sight(game, before[game.teams[game.sides.index(side)]])
    for cell in np.flatnonzero(free):
        free[cell] = is_alone(game_map.centers[cell], before, after) and cell not in after["cell"]
    loot = (
        game.spots.cells if game.name == "deathmatch" else [now["bomb_cell"]] * int(now["bomb_carrier"] < 0)
    )
    free &= (game_map.distance[np.array(loot, int)] > game_map.cell_size).all(axis=0)
    # An explosion or a fire finds people out wherever they hide.
    landed = game.state.thrown[0][game.state.outcome["landed"][0] >> np.arange(16) & 1 > 0]
    calm = np.ones_like(free)
    for harms, reach in (
        (landed[landed["kind"] == 2], 420),
        (game.state.scene.fires[0, : now["fires"]], 170),
    ):
        calm &= (np.linalg.norm(game_map.centers[:, None] - feet_of(harms), axis=-1) > reach).all(axis=1)
    free, seen = free & calm, int(np.bitwise_or.reduce(before["sees"] | after["sees"]))
    hidden = [
        k
        for k in lurkers
        if not seen >> k & 1 and is_alone(feet_of(before)[k], before, after) and calm[before["cell"][k]]
    ]
    hidden = [k for k in hidden if after["health"][k] == before["health"][k]]
    moved = [k for k in hidden if before["alive"][k] and after["alive"][k]]
    moved = moved[: free.sum()]
    for index, cell in zip(moved, random.permutation(np.flatnonzero(free)), strict=False):
        player, yaw = players[index], random.integers(360)
        player["cell"], (player["x"], player["y"], player["z"]) = cell, game_map.centers[cell]
        player["yaw"], player["health"] = yaw, random.integers(1, 100)
    return len(moved)


@pytest.mark.parametrize(("game", "side"), [("defuse", 0), ("defuse", 1), ("deathmatch", 0)])
def test_moving_hidden_silent_opponents_changes_no_byte(drive, game, adapter, side, every_bot):
    assert leaks(drive, adapter, game, side, "hsmm", every_bot[game]) == set()


@pytest.mark.parametrize("game", ["defuse", "deathmatch"])
@pytest.mark.parametrize("belief", [*(model for model in MODELS if model != "hsmm"), "tactical(adapt=true)"])
def test_no_belief_knows_of_hidden_silent_opponents(drive, game, belief):
    assert leaks(drive, "parallel", game, 1, belief, []) == set()


@pytest.mark.parametrize(("game", "side"), [("defuse", 0), ("defuse", 1), ("deathmatch", 0)])
def test_no_discrete_choice_knows_of_hidden_silent_opponents(drive, game, side):
    bots = ["random(actions=discrete)"]
    assert leaks(drive, "parallel", game, side, "tactical", bots, actions="discrete") == set()


def test_the_same_check_catches_cheats(drive, adapter):
    cheat = "hunter(belief='cheating-oracle')"
    found = leaks(drive, adapter, "defuse", 0, "cheating-oracle", ["random", cheat])
    assert found >= {"belief", "observation", "image", f"bot {cheat}"}
    assert not found & {"view", "bot random"}
