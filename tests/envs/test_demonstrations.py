"""Logged rounds as episodes, against the env that played them."""

from dataclasses import replace

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.agents import Bot
from fogstrike.envs import defuse_v0, demonstration_dataset, simulate
from fogstrike.games import Rules
from fogstrike.games.engine.actions import FIRE, INTERACT, MASK_STARTS, SPRAY, USE
from fogstrike.rounds import Event, Rounds


def as_logs(rounds):
    """With only their tracks and events to tell what was done."""
    return Rounds(replace(one, decisions=None) for one in rounds)


@pytest.fixture(scope="module")
def played():
    rounds = as_logs(simulate("tiny", "rusher", "scripted", 6, rules=Rules(t_players=4)))
    return Rounds(replace(one, match=f"match {index // 2}") for index, one in enumerate(rounds))


@pytest.fixture(scope="module")
def choices(played):
    return demonstration_dataset("tiny", played, actions="discrete")


def test_a_round_gives_what_its_players_observed_and_were_paid():
    env = defuse_v0.batch_env(1, "tiny", "cheating-oracle", record=True, autoreset=False)
    policies = [(env.policy("scripted", side), team) for side, team in env.teams.items()]
    steps = [(env.reset(seed=4)[0], None, env.action_masks())]
    while True:
        rows, reward, *_, info = env.step(
            np.hstack([policy(steps[-1][0][:, team]) for policy, team in policies])
        )
        steps.append((rows, reward, info["action_mask"]))
        if len(info["ended"]):
            break
    data = demonstration_dataset("tiny", env.take_rounds(), "cheating-oracle")
    rows, rewards, masks = zip(*steps, strict=True)
    live = np.concatenate(rows[:-1]).swapaxes(0, 1).reshape(len(data), -1)
    for block in ("teammates", "counts", "sightings", "places", "objectives", "self"):
        assert np.mean(np.abs(data.observations - live)[:, env.observation_slices[block]] < 0.06) > 0.95
    assert np.abs(live[:, env.observation_slices["sightings"]]).max() > 0
    assert np.mean(data.masks == np.concatenate(masks[:-1]).swapaxes(0, 1).reshape(len(data), -1)) > 0.98
    paid = np.concatenate(rewards[1:]).T
    np.testing.assert_allclose(data.rewards.reshape(10, -1).sum(axis=1), paid.sum(axis=1), atol=0.01)
    assert np.mean(np.abs(data.rewards - paid.ravel()) < 0.01) > 0.98
    assert data.terminations.reshape(10, -1)[:, -1].all() and data.terminations.sum() == 10
    assert data.agents.tolist() == env.agents and (data.acted == (live[:, 0] > 0)).all()


@pytest.mark.slow
def test_every_action_is_legal(played, choices):
    parts = demonstration_dataset("tiny", played)
    assert np.take_along_axis(parts.masks, parts.actions + MASK_STARTS, axis=1).all()
    assert choices.masks[np.arange(len(choices)), choices.actions].all()
    assert not choices.actions[~choices.acted].any() and len(choices.lengths) == 6 * 9


@pytest.mark.parametrize("actions", ["multidiscrete", pytest.param("discrete", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "options",
    [
        {"task": "hold-v1"},
        {"task": "duel-v1"},
        {
            "map": "tiny",
            "rules": Rules(t_players=2, ct_players=1, round_seconds=40, step=0.2),
            "scenario": {"bomb": "dropped", "clock": 25, "players": {"t": {"smokes": 3}}},
        },
    ],
    ids=["planted", "duel", "dropped"],
)
def test_a_stored_round_brings_its_rules_its_clocks_and_the_actions_taken(options, actions, tmp_path):
    env = defuse_v0.batch_env(1, record=True, autoreset=False, actions=actions, senses="sight", **options)
    policy, team = env.policy(f"random(actions={actions})", "t"), env.teams["t"]
    (rows, info), steps = env.reset(seed=1), []
    while not len(info["ended"]):
        taken = np.zeros((1, len(env.agents), *env.single_action_space.shape), int)
        taken[:, team] = policy(rows[:, team])
        steps.append((rows[0, team], info["action_mask"][0, team], taken[0, team]))
        rows, *_, info = env.step(taken)
    env.take_rounds().save(tmp_path / "rounds")
    data = demonstration_dataset(env.game_map, tmp_path / "rounds", None, actions, side="t", senses="sight")
    rows, masks, taken = (np.concatenate(np.swapaxes(part, 0, 1)) for part in zip(*steps, strict=True))
    assert data.acted.sum() > 10 and (data.actions == taken)[data.acted].all() and (data.masks == masks).all()
    for block in ("counts", "objectives"):
        where = env.observation_slices[block]
        assert data.observations[:, where] == pytest.approx(rows[:, where], abs=2e-3)


def test_plants_and_blind_shots_become_actions():
    played = as_logs(simulate("tiny", "rusher", "random", 12, rules=Rules(loadout="pistol", t_players=2)))
    t, ct = (demonstration_dataset("tiny", played, side=side) for side in ("t", "ct"))
    plants = sum(np.sum(one.events["kind"] == Event.PLANT) for one in played)
    assert np.sum(t.actions[:, USE] == INTERACT) == 6 * plants > 0
    assert np.mean(t.actions[t.acted, FIRE] == SPRAY) < 0.02 < np.mean(ct.actions[ct.acted, FIRE] == SPRAY)


@pytest.mark.slow
def test_the_choices_of_a_bot_that_made_choices_are_found():
    class Walker(Bot):
        actions = "discrete"

        def start(self, seat):
            return lambda rows: np.full(rows.shape[:2], seat.choices.index("walk_to_site_1"))

    played = simulate("default", Walker(), "idle", 2, rules=Rules(ct_players=1, round_seconds=20))
    data = demonstration_dataset("default", as_logs(played), actions="discrete", side="t")
    found = np.array(data.action_names)[data.actions]
    # At first, the ways to the two sites are one.
    assert (
        np.mean(found == "walk_to_site_1") > 0.6 and np.mean(np.char.startswith(found, "walk_to_site")) > 0.9
    )


@pytest.mark.slow
def test_a_split_shares_no_match_and_loses_nothing(choices):
    fit, held = choices.split(0.3)
    assert len(set(held.matches)) == 1 and not set(held.matches) & set(fit.matches)
    assert len(fit) + len(held) == len(choices) and held.lengths.sum() == len(held)
    np.testing.assert_array_equal(np.flatnonzero(held.terminations), np.cumsum(held.lengths) - 1)
    with pytest.raises(InputError, match="two matches"):
        held.split()


def test_only_people_are_taken_from_mixed_rounds(played):
    players = tuple(replace(player, human=index == 6) for index, player in enumerate(played[0].players))
    assert demonstration_dataset("tiny", Rounds([replace(played[0], players=players)])).agents.tolist() == [
        "ct_2"
    ]


def test_a_round_with_no_winner_is_truncated(played):
    data = demonstration_dataset(
        "tiny", Rounds([replace(played[0], winner=-1, reason="unknown")]), rules=Rules(shaping=0)
    )
    assert data.truncations.sum() == 9 and not data.terminations.any() and not data.rewards.any()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"extra": {"missing": ["yaw"]}}, {}, "lack yaw"),
        ({"game": "course"}, {}, "not rounds of defuse"),
        ({}, {"rules": Rules(ct_players=2)}, "more than the rules have"),
        ({}, {"side": "both"}, "side is 'both'"),
    ],
)
def test_what_gives_no_demonstrations_is_named(played, change, options, message):
    with pytest.raises(InputError, match=message):
        demonstration_dataset("tiny", Rounds(replace(one, **change) for one in played), **options)


@pytest.mark.parametrize("actions", ["discrete", "multidiscrete"])
@pytest.mark.slow
def test_minari_reads_the_episodes_back(played, actions, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    data = demonstration_dataset("tiny", played[:1], actions=actions)
    data.to_minari("tiny/simulated-v0")
    stored = minari.load_dataset("tiny/simulated-v0")
    assert (stored.total_steps, stored.total_episodes) == (
        len(data),
        9,
    ) and stored.action_space == data.action_space
    last, steps = stored[8], slice(-data.lengths[-1], None)
    np.testing.assert_array_equal(last.observations, [*data.observations[steps], data.last_observations[-1]])
    np.testing.assert_array_equal(last.infos["action_mask"][:-1], data.masks[steps])
    for name in ("actions", "rewards", "terminations"):
        np.testing.assert_array_equal(getattr(last, name), getattr(data, name)[steps])
    with pytest.raises(InputError, match="already exists"):
        data.to_minari("tiny/simulated-v0")


@pytest.mark.slow
def test_minari_recovers_the_env_wherever_the_store_is_moved(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "here"))
    played = simulate("tiny", count=1, rules=Rules(t_players=2, ct_players=1, round_seconds=9))
    data = demonstration_dataset("tiny", played, "clock", "discrete", side="ct")
    data.to_minari("short-v0")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str((tmp_path / "here").rename(tmp_path / "there")))
    stored = minari.load_dataset("short-v0")
    assert stored.env_spec.entry_point == "fogstrike.envs.adapters.minari:recovered_env"  # stores hold this
    env = stored.recover_environment()
    assert (env.observation_space, env.action_space) == (data.observation_space, data.action_space)
    assert env.reset(seed=0)[0][env.unwrapped.observation_slices["threat"]].any()
    assert (env.unwrapped.agent, env.unwrapped.rules.round_seconds) == ("ct_0", 9)
    assert env.step(0)[0] in stored.observation_space
    again = demonstration_dataset("tiny", played, "clock", "discrete", side="ct").to_minari("again-v0")
    both = minari.combine_datasets([stored, again], "both-v0")
    assert both.total_episodes == 2 and both.recover_environment().unwrapped.rules.round_seconds == 9


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["id", "metadata", "interrupt"])
def test_a_failed_export_leaves_minaris_store_as_it_was(played, fault, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    data = demonstration_dataset("tiny", played[:1])
    data.to_minari("first-v0")
    before, episodes = sorted(tmp_path.rglob("*")), type(data)._minari_episodes

    def interrupted(data):
        yield next(episodes(data))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises((InputError, KeyboardInterrupt)):
        patch.setattr(type(data), "_minari_episodes", interrupted if fault == "interrupt" else episodes)
        data.to_minari(
            "no version" if fault == "id" else "tiny/second-v0", author=3 if fault == "metadata" else "me"
        )
    assert sorted(tmp_path.rglob("*")) == before
    data.to_minari("tiny/second-v0")
    assert set(minari.list_local_datasets()) == {"first-v0", "tiny/second-v0"}


@pytest.mark.slow
def test_the_action_mask_does_not_give_a_throw_away(choices, played):
    first, grenade = np.cumsum(choices.lengths) - choices.lengths, choices.action_names.index("grenade")
    assert choices.masks[first, grenade - 2 :].all()
    without = demonstration_dataset("tiny", played[:2], actions="discrete", rules=Rules(grenades=False))
    assert not without.masks[:, grenade - 2 :].any()
