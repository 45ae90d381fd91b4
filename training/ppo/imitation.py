"""The imitation reward: the log odds that a step is a person's, by a discriminator that learns to tell.

It is told only what the bot's own network takes in and does (Ho and Ermon, "Generative Adversarial
Imitation Learning"), and nothing that the measures of likeness compute.

One network that saw all of that would learn the few logged rounds by heart, and then punish whatever is
easiest to recognise, such as standing still. So the log odds are the sum of several small networks', each
of which sees one aspect of the step.
"""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

from ...agents.learned.torch_network import embed_place
from ..networks import BLOCKS, LAYOUT, MOVE_FIELDS, SIZES, STARTS, Samples

PLACE, CHOICE, UNITS = 8, 16, 20  # numbers for a place and for an action, and in a layer of an aspect
NOISE = 0.1  # on every input
LIMIT = 4.0  # of the log odds
STRETCHES, FORGETTING, SURE = 13, 0.05, 0.01  # of a round; by each update; the least share of dead or living
MATES = 4  # the teammates that count as 1
CLOCK, PLANTED, TEAMMATES = map(
    LAYOUT.features.index, ("objectives.clock", "objectives.planted", "counts.teammates_alive")
)
NAMES = (
    *LAYOUT.features,
    *(f"cue.{name}" for name in LAYOUT.cues),
    *(f"move.{name}" for name in LAYOUT.move_fields),
    *(f"turn.{name}" for name in LAYOUT.turn_fields),
    *["place"] * PLACE,
    *["choice"] * CHOICE,
)
# How the names of each one's inputs begin. Grenades and kits are in none, since logs do not show them.
ASPECTS = {
    "motion": "past. self.still self.ahead self.left cue. choice move.onward move.straight turn.undo "
    "turn.course quarry.in_line self.melee self.sniper past.best_in_hand",
    "stopping places": "place self.side objectives.planted cue.moves cue.speed past.standing past.pace",
    "ways and gazes": "place self.side world.facing world.velocity past.opening",
    "spacing": "team. counts.teammates move.to_team move.nearest self.side objectives.planted "
    "objectives.clock cue.speed cue.moves",
    "fights": "quarry. news.contact news.just self.hit cue. choice move.cover move.quarry move.lines "
    "turn.quarry turn.on_quarry self.melee self.sniper past.best_in_hand",
    "surroundings": "around. geometry.free_0 move.free move.blocked move.room move.danger turn. cue. "
    "past.standing",
    "the bomb": "objectives.dropped objectives.fuse objectives.has objectives.can objectives.work "
    "objectives.bomb_far sites.first_far sites.other_far counts. move.to_first move.route "
    "self.side objectives.planted objectives.clock cue.speed cue.moves",
    "rhythm": "past.opening past.pace past.long past.standing self.still around.danger news.contact "
    "self.side objectives.planted objectives.clock cue.speed cue.moves self.melee self.sniper "
    "past.best_in_hand",
    "the plan": "plan.due plan.role plan.middle plan.slack sites.first_far move.to_first objectives.has "
    "objectives.can objectives.work self.side objectives.planted cue.speed cue.uses",
    "whereabouts": "place world.x world.y counts. team.middle_far team.far past.standing self.still "
    "plan.role self.side objectives.planted objectives.clock cue.speed cue.moves",
}


class Discriminator(nn.Module):
    """D(step), a logit. It minimises E_people[softplus(-D)] + E_bots[softplus(D)], and the reward is D."""

    def __init__(self, places: int) -> None:
        super().__init__()
        seen = torch.tensor(
            [[name.startswith(tuple(one.split())) for name in NAMES] for one in ASPECTS.values()]
        )
        self.register_buffer("first_mask", seen.repeat_interleave(UNITS, dim=0).float())
        self.register_buffer("second_mask", torch.block_diag(*[torch.ones(UNITS, UNITS)] * len(ASPECTS)))
        self.places = nn.Parameter(torch.zeros(places, PLACE))
        self.choices = nn.Parameter(torch.zeros(sum(SIZES), CHOICE))
        width = UNITS * len(ASPECTS)
        self.first, self.second, self.last = (
            nn.Linear(len(NAMES), width),
            nn.Linear(width, width),
            nn.Linear(width, 1),
        )

    def forward(self, samples: Samples, noise: torch.Generator | None = None) -> torch.Tensor:
        values, rows = samples.values, torch.arange(len(samples.values), device=samples.values.device)
        direction, turn = (samples.choices[:, part] - int(STARTS[part]) for part in (-2, -1))
        moved = samples.fields[rows, :MOVE_FIELDS, direction] * samples.moves
        chosen = torch.cat([moved, samples.fields[rows, MOVE_FIELDS:, turn]], dim=1) / 128.0
        choice = functional.embedding_bag(samples.choices, self.choices, mode="sum")
        place = embed_place(values, self.places)
        hidden = torch.cat([samples.features, values[:, BLOCKS["cues"]], chosen, place, choice], dim=1)
        if noise is not None:
            hidden = hidden + torch.empty_like(hidden).uniform_(
                -NOISE * 3**0.5, NOISE * 3**0.5, generator=noise
            )
        # A unit has few inputs, so their weights count for more.
        for layer, mask in ((self.first, self.first_mask), (self.second, self.second_mask)):
            hidden = functional.linear(hidden, 3 * layer.weight * mask, layer.bias).relu_()
        return self.last(hidden)[:, 0]

    def loss(self, samples: Samples, human: bool, seed: int) -> torch.Tensor:
        """The half of the loss that is of people's steps, or of bots'. `seed` draws the noise."""
        logits = self(samples, torch.Generator(samples.values.device).manual_seed(seed))
        return functional.softplus(-logits if human else logits).mean() / 2

    def reward(self, samples: Samples) -> torch.Tensor:
        return self(samples).clamp(-LIMIT, LIMIT)


class Survival(nn.Module):
    """What a step of life is worth beside a step of death, to a bot that is to die when people do.

    The dead take no steps, so `Discriminator` cannot tell that there are too many of them. Kostrikov and
    others, "Discriminator-Actor-Critic", give them an absorbing state. With S(t) the share of players who
    live at time t, the best discriminator's reward for a living step, less that for a dead one, is

        logit(S_people(t)) - logit(S_bot(t)).
    """

    tallies: torch.Tensor  # (people and the bot, STRETCHES, the living and all)

    def __init__(self, people: Samples | None) -> None:
        super().__init__()
        self.register_buffer("tallies", torch.zeros(2, STRETCHES, 2))
        if people is not None:
            self.tallies[0] = _tally(people.features)

    def learn(self, features: torch.Tensor) -> None:
        self.tallies[1] = self.tallies[1] * (1 - FORGETTING) + _tally(features)

    def reward(self, features: torch.Tensor) -> torch.Tensor:
        shares = self.tallies[..., 0] / (self.tallies[..., 1] + 1e-6)
        people, bot = shares.clamp(SURE, 1 - SURE).logit()
        return ((people - bot) * self.tallies[..., 1].all(dim=0))[_stretch(features)]


def _stretch(features: torch.Tensor) -> torch.Tensor:
    """Of the round's clock, or 0 once the bomb is planted."""
    return (features[:, CLOCK] * (STRETCHES - 1) * (1 - features[:, PLANTED])).ceil().long()


def _tally(features: torch.Tensor) -> torch.Tensor:
    """(STRETCHES, 2) from the steps of the living. A team's step comes once for each who lives."""
    living = 1 + features[:, TEAMMATES] * MATES
    counts = torch.stack([torch.ones_like(living), living.max() / living], dim=1)
    return functional.one_hot(_stretch(features), STRETCHES).T.float() @ counts
