import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fogstrike._base.archives import load_arrays, save_arrays
from fogstrike.agents import LearnedBot, adapt_bot, load_bot
from fogstrike.agents.learned.fields import MOVE_FIELDS, TURN_FIELDS
from fogstrike.agents.learned.network import FIELD_WEIGHTS_AT
from fogstrike.agents.learned.plans import read_plan
from fogstrike.envs import Logs, defuse_v0, demonstration_dataset, simulate
from fogstrike.games import Rules, Scenario, Start
from fogstrike.games.engine.actions import GRENADE, SPEEDS, TURNS, WALK
from fogstrike.maps import load_map
from fogstrike.maps.ground import site_centres
from fogstrike.rounds import InputError

FIXTURE = Path(__file__).parents[2] / "fixtures" / "learned-v1.bot"


@pytest.fixture
def bot():
    return load_bot(FIXTURE, "tiny")


def weighing(game_map, speed, move=None, turn=None, use=0):
    """A bot that goes at one speed, and by one field for its direction and one for its turn."""
    bot = LearnedBot(game_map, 2)
    weights = {name: 0 * layer for name, layer in bot.weights._asdict().items()}
    starts = np.array(bot.layout.plain_starts[:-1])
    weights["plain"][-1, starts + [speed, 0, 0, 0, use]] = 50.0
    weights["turn_out"][-1, FIELD_WEIGHTS_AT + TURN_FIELDS.column(turn) if turn else 0] = 200.0
    weights["move_out"][-1, FIELD_WEIGHTS_AT + MOVE_FIELDS.column(move) if move else 0] = 200.0
    bot.set_weights(weights)
    return bot


def test_the_stored_fixture_opens_whole_and_wins(bot):
    assert bot.belief.name == "hsmm" and bot.training["updates_done"] > 0
    assert np.mean([one.winner == 0 for one in simulate("tiny", bot, "random", 30)]) > 0.8
    assert np.mean([one.winner == 1 for one in simulate("tiny", "random", bot, 30)]) > 0.8


def test_neither_storing_nor_batch_size_changes_its_play(bot, tmp_path):
    bot.save(tmp_path / "bot")
    few, many = simulate("tiny", bot, bot, 2, seed=3), simulate("tiny", tmp_path / "bot", FIXTURE, 9, seed=3)
    assert [one.fingerprint for one in few] == [one.fingerprint for one in many[:2]]


@pytest.mark.parametrize("logged", [False, True])
def test_observations_alone_give_the_very_actions_that_it_takes_as_an_envs_bot(bot, logged):
    logs = logged and Logs(simulate("tiny", count=12), start=lambda one: one.duration * one.number / 14)
    env = defuse_v0.batch_env(6, "tiny", bot.belief, bots={"ct": "scripted"}, logs=logs or None)
    seated, (rows, _), player, ends = env.policy(bot, "t"), env.reset(seed=0), bot.player("tiny"), 0
    # The same random numbers: the player's own seed would draw other choices.
    seeds, start = seated._parts[0].running.seat.seeds, player._start
    player._start = lambda _, fresh: start(seeds, fresh)
    actions = np.zeros((6, 10, 7), int)
    for _ in range(250):
        actions[:, :5] = player(rows[:, :5])
        np.testing.assert_array_equal(actions[:, :5], seated(rows[:, :5]))
        rows, *_, info = env.step(actions)
        ends += len(info["ended"])
    assert ends > 6


def test_a_team_shares_its_plan_and_each_player_has_a_role(bot):
    player, (rows, _) = bot.player("tiny"), defuse_v0.batch_env(400, "tiny").reset(seed=0)
    player(rows[:, :5])
    memory = player.policy.memory
    assert (np.sort(memory["role"]) == np.arange(5)).all() and not np.ptp(memory["tempo"], axis=1).any()
    assert memory["site"].mean() == pytest.approx(bot.plans.sites[0, 1], abs=0.07)
    assert np.median(memory["tempo"]) == pytest.approx(np.median(bot.plans.tempos), abs=0.03)


def test_hindsight_finds_the_site_of_the_plant():
    rounds = simulate("tiny", "rusher", "idle", 12, rules=Rules(ct_players=1, loadout="pistol"))
    shown, names = (
        demonstration_dataset("tiny", rounds, side="t"),
        defuse_v0.batch_env(1, "tiny").feature_names,
    )
    tracks, found = np.split(shown.observations, np.cumsum(shown.lengths)[:-1]), set()
    for index in range(len(rounds)):
        team = [track[track[:, 0] > 0] for track, of in zip(tracks, shown.rounds, strict=True) if of == index]
        site, roles, tempo = read_plan(team, 2, np.random.default_rng(0))
        nearest = [
            min(track[:, names.index(f"objectives.site_{k}_farness")].min() for track in team) for k in (0, 1)
        ]
        assert site == np.argmin(nearest) and sorted(roles) == [0, 1, 2, 3, 4] and tempo < 0.15
        found.add(site)
    assert found == {0, 1}


@pytest.mark.parametrize("field", ["to_first", "on_route"])
def test_one_field_leads_to_the_plans_site_from_any_facing(field):
    tiny = load_map("tiny")
    env, player = defuse_v0.batch_env(12, tiny), weighing(tiny, WALK, field).player(tiny)
    rows, actions = env.reset(seed=0)[0], np.zeros((12, 10, 7), int)
    # A field is sampled and its directions are coarse, so it gets twice the time of the longest walk there.
    longest = tiny.travel[np.ix_(site_centres(tiny), env.view("t").cell.ravel())].max()
    arrived = np.zeros((12, 5), bool)
    for step in range(int(2 * longest / (SPEEDS[WALK] * Rules().step))):
        actions[:, :5] = player(rows[:, :5])
        actions[:, :5, 2] = 7 * step % 32
        rows = env.step(actions)[0]
        arrived |= tiny.site[env.view("t").cell] == player.policy.memory["site"]
    assert arrived.all()


def test_one_field_aims_at_the_opponent_and_another_away_from_walls():
    tiny, rules = load_map("tiny"), Rules(t_players=1, ct_players=1)
    together = Scenario(players={"t": Start(at="site"), "ct": Start(at="site", within=(100, 300))})
    env = defuse_v0.batch_env(60, tiny, rules=rules, scenario=together)

    rows, column = env.reset(seed=0)[0][:, :1], env.feature_names.index

    def actions(field):
        return weighing(tiny, 0, turn=field).player(tiny, rules=rules)(rows)

    sighted = rows[:, 0, column("sightings.mine_0")] > 0
    bearings = np.degrees(
        np.arctan2(*rows[sighted, 0][:, [column("sightings.sin_0"), column("sightings.cos_0")]].T)
    )
    nearest = np.abs(TURNS - bearings[:, None]).min(axis=1)
    assert (
        sighted.sum() > 5
        and (np.abs(TURNS[actions("on_quarry")[sighted, 0, 2]] - bearings) < nearest + 1).all()
    )
    ahead = []
    for field in ("depth", "wall"):
        env.reset(seed=0)
        ahead.append(
            env.step(np.hstack([actions(field), 0 * actions(field)]))[0][:, 0, column("geometry.free_0")]
        )
    assert ahead[0].mean() > 2 * ahead[1].mean()


def test_one_field_throws_at_the_opponents_of_the_belief():
    game_map, rules = load_map("default"), Rules(t_players=1, ct_players=5)
    apart = Scenario(players={"t": Start(at="site", within=(500, 900), grenades=1), "ct": Start(at="site")})
    env = defuse_v0.batch_env(200, game_map, "cheating-oracle", rules=rules, scenario=apart)

    def damage(field):
        rows, actions = env.reset(seed=0)[0], np.zeros((200, 6, 7), int)
        actions[:, :1] = weighing(game_map, 0, turn=field, use=GRENADE).player(game_map, rules=rules)(
            rows[:, :1]
        )
        for step in range(12):
            env.step(actions * (step == 0))
        return (100 - env.view("ct").health).sum()

    assert damage("lands_on_belief") > 2 * damage(None) > 0


@pytest.mark.parametrize("sites", [1, 3])
def test_it_studies_and_plays_a_map_of_any_number_of_sites(sites):
    tiny = load_map("tiny")
    site = np.where(tiny.site == 1, 1 + np.arange(tiny.n_cells) % 2, tiny.site)
    game_map = replace(
        tiny, site=np.minimum(site, sites - 1).astype(np.int8), site_names=tuple("ABC"[:sites])
    )
    bot, rules = LearnedBot(game_map, 8), Rules(round_seconds=10)
    shown = demonstration_dataset(
        game_map, simulate(game_map, "random", "random", 2, rules=rules), rules=rules
    )
    inputs, actions = bot.study(game_map, shown)
    assert len(actions) == shown.acted.sum() and np.isfinite(inputs.values).all()
    assert bot.plans.sites.shape == (2, sites) and len(simulate(game_map, bot, bot, 2, rules=rules)) == 2


def test_any_observation_in_the_space_gives_an_action_in_the_space(bot):
    env, rng, player = defuse_v0.batch_env(1, "tiny"), np.random.default_rng(0), bot.player("tiny")
    for _ in range(20):
        rows = rng.uniform(-1, 1, (40, 5, len(env.feature_names)))
        actions = player(np.where(rng.random(rows.shape) < 0.3, rows.round(), rows))
        assert (actions >= 0).all() and (actions < env.single_action_space.nvec).all()


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("first", lambda array: array[1:]),
        ("places", lambda array: array[1:]),
        ("turn_out", lambda array: array * np.nan),
        ("second", np.ravel),
        ("sites", np.ravel),
        ("tempos", lambda array: array[1:]),
        ("square", lambda array: 0 * array),
    ],
)
def test_a_damaged_bot_is_refused(tmp_path, name, spoil):
    header, arrays = load_arrays(FIXTURE, "bot", 1)
    save_arrays(tmp_path / "bot", "bot", 1, header, arrays | {name: spoil(arrays[name])})
    with pytest.raises(InputError, match="damaged"):
        load_bot(tmp_path / "bot", "tiny")


def test_another_map_is_refused_and_adapting_keeps_what_is_not_of_a_place(bot):
    with pytest.raises(InputError, match="made on the map 'tiny'.*train --init"):
        load_bot(FIXTURE, "default")
    moved = adapt_bot(FIXTURE, "default")
    assert moved.belief is None and not moved.weights.places.any()
    np.testing.assert_array_equal(moved.weights.second, bot.weights.second)
    np.testing.assert_array_equal(adapt_bot(FIXTURE, "tiny").weights.places, bot.weights.places)
    for other in ("veteran", FIXTURE.with_name("policy-v1.bot")):
        with pytest.raises(InputError, match="no learned network"):
            adapt_bot(other, "tiny")


def test_weights_and_episodes_that_do_not_fit_are_refused(bot):
    with pytest.raises(InputError, match="another width"):
        bot.set_weights(LearnedBot("tiny", 200).weights._asdict())
    shown = demonstration_dataset("tiny", simulate("tiny", count=1))
    for wrong in ({"actions": shown.actions + 30}, {"observations": shown.observations[:, :-5]}):
        with pytest.raises(InputError, match="the env's"):
            bot.study("tiny", replace(shown, **wrong))


def test_a_moved_bot_does_not_depend_on_where_the_map_lies(bot):
    tiny, shift = load_map("tiny"), np.float32([4096, -2048, 0])
    far = replace(
        tiny,
        origin=tiny.origin + shift[:2],
        centers=tiny.centers + shift,
        spawns=tiny.spawns + np.r_[shift, 0].astype("f4"),
    )
    chosen = []
    for game_map in (tiny, far):
        rows = defuse_v0.batch_env(20, game_map).reset(seed=0)[0]
        chosen.append(bot.moved_to(game_map).player(game_map)(rows[:, :5]))
    assert (chosen[0] == chosen[1]).mean() > 0.98


@pytest.mark.slow
def test_it_plays_without_torch():
    code = f"import sys; from fogstrike.envs import simulate; simulate('tiny', {str(FIXTURE)!r}, count=1)"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
