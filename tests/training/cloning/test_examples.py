from dataclasses import replace

import numpy as np
import pytest
import torch

from fogstrike.agents.policy import intents
from fogstrike.agents.policy.bot import PolicyBot
from fogstrike.agents.policy.inputs import INPUTS
from fogstrike.envs import defuse_v0, simulate
from fogstrike.games import Rules
from fogstrike.games.engine.actions import FIRE, INTERACT, USE
from fogstrike.maps import load_map
from fogstrike.rounds import Event, Rounds
from fogstrike.training.cloning.demonstrations import demonstrate, unfit_to_clone
from fogstrike.training.cloning.examples import prepare
from fogstrike.training.cloning.fitting import clone
from fogstrike.training.settings import Settings


@pytest.fixture(scope="module")
def prepared(played):
    return prepare(load_map("tiny"), played, None, Rules(), 0)


def test_a_logged_round_gives_the_observations_that_its_players_had():
    env = defuse_v0.batch_env(1, "tiny", "cheating-oracle", record=True)
    policy, live = {side: env.policy("scripted", side) for side in env.sides}, [env.reset(seed=4)[0]]
    while True:
        actions = np.concatenate(
            [policy[side](live[-1][:, team]) for side, team in env.teams.items()], axis=1
        )
        observation, *_, info = env.step(actions)
        if len(info["ended"]):
            break
        live.append(observation)
    moments = list(demonstrate(env.game_map, env.take_rounds(), "cheating-oracle", Rules()))
    logged, live = np.stack([moment.observations for moment in moments])[: len(live)], np.stack(live)
    blocks = ("teammates", "counts", "sightings", "places", "objectives")
    for columns in (slice(0, 12), *(env.observation_slices[block] for block in blocks)):
        assert np.mean(np.abs(logged - live)[..., columns] < 0.06) > 0.95
    assert np.abs(live[..., env.observation_slices["sightings"]]).max() > 0


def test_shots_and_plants_become_actions():
    played = simulate("tiny", "rusher", "random", 12, rules=Rules(loadout="pistol", t_players=2))
    moments = list(demonstrate(load_map("tiny"), played, None, Rules()))
    actions = np.stack([moment.actions * moment.known[..., None] for moment in moments])
    kinds = np.concatenate([one.events["kind"] for one in played])
    assert actions[..., FIRE].sum() == pytest.approx(np.sum(kinds == Event.SHOT), rel=0.05)
    planting = np.sum(actions[:, :, :5, USE] == INTERACT)
    assert planting == 6 * np.sum(kinds == Event.PLANT) > 0


def test_only_people_are_cloned_from_mixed_rounds(played):
    players = tuple(replace(player, human=index == 6) for index, player in enumerate(played[0].players))
    moments = demonstrate(load_map("tiny"), Rounds([replace(played[0], players=players)]), None, Rules())
    assert np.flatnonzero(sum(moment.known[0] for moment in moments)).tolist() == [6]


def test_rounds_that_cannot_be_cloned_are_named(played):
    assert unfit_to_clone(played) is None
    assert "lack yaw" in unfit_to_clone(Rounds(replace(one, extra={"missing": ["yaw"]}) for one in played))
    assert "not rounds of defuse" in unfit_to_clone(Rounds(replace(one, game="course") for one in played))


def test_a_clone_finds_its_teachers_habits_in_held_out_matches(prepared):
    examples = prepared[0]
    actor, facts = clone(examples, Settings(clone_epochs=25, width=32, explore=0.0))
    assert facts["held_out_matches"] == 1 and facts["steps"] < len(examples.inputs)
    assert facts["loss"] < 0.7 * facts["untrained_loss"]
    sees = examples.inputs[:, INPUTS.index("sightings.mine_0")] > 0
    offers = torch.tensor(examples.offers).float()
    with torch.no_grad():
        chances = actor(actor.standardise(examples.inputs), offers).exp() * offers
    # `scripted` stops for whoever it sees, and aims at them or keeps its aim. Otherwise it often looks ahead.
    stands = [intents.GO_AT + intents.HOLD, intents.GO_AT + intents.DUEL]
    assert chances[sees][:, stands].sum(dim=1).mean() > 0.6
    aims = [intents.LOOK_AT + look for look in (intents.KEEP, intents.AT_SIGHTING, intents.AT_LAST_SIGHTING)]
    assert chances[sees][:, aims].sum(dim=1).mean() > 0.9
    assert chances[~sees][:, aims].sum(dim=1).mean() < 0.8


def test_guides_lead_where_the_logs_went(played, prepared):
    tiny = load_map("tiny")

    def occupancy(rounds):
        early = [tiny.locate(one.position[4:12, 5:][one.alive[4:12, 5:]]) for one in rounds]
        return np.bincount(np.concatenate(early), minlength=tiny.n_cells) / sum(map(len, early))

    overlaps = []
    for frames in (prepared[1], prepared[1][:0]):
        weights = PolicyBot.blank(tiny, Rules()).weights
        weights.last[-1, [intents.FOLLOW_AT + 1, intents.GAZE_AT + 1]] = 20.0
        rounds = simulate(tiny, "scripted", PolicyBot(weights, frames, tiny.n_cells, 0.5), 40, seed=2)
        overlaps.append(np.minimum(occupancy(rounds), occupancy(played)).sum())
    assert overlaps[0] > 0.7 and overlaps[0] > overlaps[1] + 0.15
