import numpy as np
import pytest
import torch

from fogstrike.agents.policy import intents
from fogstrike.agents.policy.bot import PolicyBot
from fogstrike.agents.policy.inputs import INPUTS
from fogstrike.envs import simulate
from fogstrike.games import Rules
from fogstrike.maps import load_map
from fogstrike.training.cloning.examples import prepare
from fogstrike.training.cloning.fitting import clone
from fogstrike.training.settings import Settings


@pytest.fixture(scope="module")
def prepared(played):
    return prepare(load_map("tiny"), played, None, Rules(), 0)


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
