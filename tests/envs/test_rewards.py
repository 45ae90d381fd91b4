"""The default reward of defuse, and users' own."""

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.envs import deathmatch_v0, defuse_v0
from fogstrike.games import Physics, Rules
from fogstrike.games.engine.actions import AT_WILL, FIRE, GRENADE, SMOKE_NEAR, USE
from fogstrike.rounds import Event


def first_rounds(t, ct="scripted", games=60, **options):
    """Of each game's first round: rewards and events by step, the winner, and the first potentials."""
    env = defuse_v0.batch_env(games, "tiny", bots={"t": t, "ct": ct}, **options)
    env.reset(seed=0)
    start, rewards, events, winners = env.shards[0].game.potentials(), [], [], np.full(games, -1)
    while (playing := winners < 0).any():
        _, reward, *_, info = env.step(np.zeros((games, 10, 7), int))
        rewards.append(reward * playing[:, None]), events.append(info["events"] * playing[:, None, None])
        winners[info["ended"]] = np.where(playing[info["ended"]], info["winner"], winners[info["ended"]])
    return np.array(rewards), np.array(events), winners, start


def test_progress_adds_up_to_the_same_however_a_round_goes():
    _, events, winners, start = first_rounds("scripted")
    assert set(winners) == {0, 1} and np.median(np.count_nonzero(events[..., -1], axis=0)) > 5
    np.testing.assert_allclose(events[..., -1].sum(axis=0), -start, atol=1e-4)


@pytest.mark.parametrize("discount", [0.99, 0.997, 1.0])
def test_a_losing_attack_is_worth_more_than_hiding(discount):
    def worth(rewards, *_):
        return np.mean(discount ** np.arange(len(rewards)) @ rewards[..., :5].mean(axis=2))

    attack, hiding = first_rounds("rusher"), first_rounds("idle", "idle")
    assert np.mean(attack[2] == 0) < 0.2 and worth(*attack) > worth(*hiding) + 0.05


def test_without_shaping_the_result_is_alone():
    rewards, _, winners, _ = first_rounds("rusher", rules=Rules(shaping=0), games=10)
    assert (np.count_nonzero(rewards, axis=0) == 1).all()
    np.testing.assert_array_equal(rewards.sum(axis=0)[:, 0], 1 - 2 * winners)


def test_weights_may_be_given_by_name():
    rewards, events, *_ = first_rounds(
        "rusher", rules=Rules(shaping=0), reward={"result": 0, "kills": 2}, games=4
    )
    assert rewards.any() and (rewards == 2 * events[..., 3]).all()
    with pytest.raises(InputError, match="no event .progress."):
        deathmatch_v0.batch_env(1, reward={"progress": 1})


def test_a_function_is_told_of_each_step_and_its_end(drive, adapter):
    steps = []

    def moved(step):
        steps.append(step)
        return step.after[..., 3] - step.before[..., 3] + 10 * step.ended[:, None]

    driver = drive(adapter, "defuse", reward=moved, max_steps=3)
    before = driver.reset(0)[0, 3]
    for _ in range(6):
        step = driver.step(np.array([[8, 13, 0, 0, 0, 0, 0]]))
        after = (step.last_observation if step.truncated else step.observation)[0, 3]
        assert step.reward[0] == pytest.approx(after - before + 10 * step.truncated, abs=1e-5)
        assert steps[-1].reward[0, 0] == pytest.approx(step.terms.sum(), abs=1e-6)
        assert steps[-1].events["progress"][0, 0] == step.events[0, -1]
        before = step.observation[0, 3]


def test_a_function_that_returns_the_wrong_thing_is_named():
    env = defuse_v0.batch_env(2, "tiny", reward=lambda step: 1.0)
    env.reset(seed=0)
    with pytest.raises(InputError, match=r"shape \(2, 10\)"):
        env.step(np.zeros((2, 10, 7), int))


def control_variates(env, actions, steps):
    """Each is (samples, 4), for every step, game and agent: the control variates, and the real outcomes."""
    env.reset(seed=0)
    pairs = [(env.step(actions)[-1]["events"][..., 1:5], env.take_luck()) for _ in range(steps)]
    assert not env.take_luck().any()
    outcomes, variates = np.array(pairs, float).swapaxes(0, 1).reshape(2, -1, 4)
    assert outcomes[:, 2].sum() > 1000
    return variates, outcomes


def margin(terms):
    """3.5 standard errors of a sum of martingale differences, which it exceeds once in 2,000 times."""
    return 3.5 * np.sqrt((terms**2).sum(axis=0))


def test_control_variates_have_no_mean_and_rise_with_the_outcomes():
    env = defuse_v0.batch_env(200, "tiny", bots="scripted")
    variates, outcomes = control_variates(env, np.zeros((200, 10, 7), int), 200)
    assert (np.abs(variates.sum(axis=0)) < margin(variates)).all()
    assert ((variates * outcomes).sum(axis=0) > margin(variates * outcomes)).all()


def test_control_variates_take_all_of_the_noise_out_of_a_one_sided_duel(hall, at):
    """With one shooter, no death voids a hit, so outcome - variate is E[outcome | the state before the shot].

    That is uncorrelated with the variate. So the regression of outcomes on variates has a slope of exactly 1,
    and subtracting them lowers the variance by all of theirs. The game rounds damage up, by under 1 a hit.
    """
    players = {"t": {"at": (*at(10),), "yaw": 0}, "ct": {"at": (*at(21),), "yaw": 180}}
    rules = Rules(t_players=1, ct_players=1, loadout="rifle", grenades=False)
    env = defuse_v0.batch_env(1000, hall, rules=rules, scenario={"players": players})
    actions = np.zeros((1000, 2, 7), int)
    actions[:, 0, FIRE] = AT_WILL
    variates, outcomes = control_variates(env, actions, 60)
    products = variates * (outcomes - variates)
    rounding = (np.abs(variates) * (outcomes > 0)).sum(axis=0) * [1, 1, 0, 0]
    allowed = margin(products) + rounding
    assert (np.abs(products.sum(axis=0)) < allowed).all()
    assert (allowed < 0.1 * (variates**2).sum(axis=0)).all(), "too few shots to tell a slope of 0.9 from 1"


def test_damage_that_nobody_saw_is_paid_but_reaches_nothing_that_a_policy_is_given(hall, at):
    """T throws a grenade through a smoke. It hurts the CT behind it, or is a dud."""
    given, dealt = [], []
    for damage in (50, 0):
        thrower = {"at": (*at(10),), "yaw": 0, "smokes": 1, "grenades": 1}
        players = {"t": thrower, "ct": {"at": (*at(21),), "yaw": 0}}
        rules = Rules(t_players=1, ct_players=1, physics=Physics(blast_damage=damage))
        env = defuse_v0.batch_env(1, hall, "uniform", rules=rules, scenario={"players": players}, images=True)
        env.reset(seed=0)
        actions, known = np.zeros((1, 2, 7), int), []
        for use in (SMOKE_NEAR, GRENADE, 0, 0, 0, 0):
            actions[0, 0, USE] = use
            rows, *_, info = env.step(actions)
            view = env.view("t")
            known += [rows[0, 0], info["action_mask"][0, 0], info["image"][0, 0], env.belief("t"), *view]
            dealt.append(info["events"][0, 0, env.event_names.index("damage_dealt")])
        given.append(known)
    assert sum(dealt[:6]) > 0 == sum(dealt[6:])
    np.testing.assert_equal(*given)


def test_a_recorded_round_credits_each_of_two_grenades_to_its_thrower(hall, at):
    throwers = {f"t_{k}": {"at": (*at(10 - 2 * k),), "yaw": 0, "grenades": 1} for k in range(2)}
    rules = Rules(t_players=2, ct_players=1, physics=Physics(blast_damage=40))
    scenario = {"players": throwers | {"ct": {"at": (*at(21),), "yaw": 0}}}
    env = defuse_v0.batch_env(1, hall, rules=rules, scenario=scenario, record=True, max_steps=6)
    env.reset(seed=0)
    actions = np.zeros((1, 3, 7), int)
    actions[0, :2, USE] = GRENADE
    dealt = sum(
        env.step(actions)[-1]["events"][0, :2, env.event_names.index("damage_dealt")] for _ in range(6)
    )
    events = env.take_rounds()[0].events
    hits = events[events["kind"] == Event.DAMAGE]
    assert dealt.all() and (hits["actor"].tolist(), hits["amount"].tolist()) == ([0, 1], dealt.tolist())
