"""Beliefs that bots name."""

from fogstrike.agents.believing import FITTING_SEED, _scripted_rounds
from fogstrike.envs import defuse_v0, simulate


def test_a_named_belief_is_fitted_on_the_rounds_that_simulate_gives():
    game = defuse_v0.batch_env(1, "tiny").shards[0].game
    game.fitting_rounds = 6
    pairs = zip(_scripted_rounds(game), simulate("tiny", count=6, seed=FITTING_SEED), strict=True)
    assert all(
        (ours.fingerprint, ours.match, ours.players) == (one.fingerprint, one.match, one.players)
        for ours, one in pairs
    )
