"""Behaviour cloning: the network that makes logged actions likeliest, judged on held-out matches."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np
import torch

from .._base.progress import progress
from ..agents.policy_intents import FOLLOW_AT, GAZE_AT, GO, ITEM, LOOK, PACE, TRIGGER, head_slice
from .drill import drill
from .lessons import Lessons
from .networks import MEMBERS, Actor
from .settings import Settings

HELD_OUT = 0.15  # of the matches
BATCH, RATE, DECAY = 512, 3e-3, 0.05
ALERT_GAZE = 0.5  # near opponents, a guide's gaze is kept this much less often


def clone(lessons: Lessons, settings: Settings) -> tuple[Actor, dict[str, float]]:
    """The actor of the epoch that did best on held-out matches, and its log losses there.

    With a single match nothing is held out, and the losses are of the steps trained on.
    """
    rng = np.random.default_rng(settings.seed)
    torch.manual_seed(settings.seed)
    matches = rng.permutation(np.unique(lessons.match))
    held = matches[: max(round(HELD_OUT * len(matches)), 1) if len(matches) > 1 else 0]
    trained = np.flatnonzero(~np.isin(lessons.match, held))
    judged = np.flatnonzero(np.isin(lessons.match, held)) if len(held) else trained
    actor = Actor(settings.width)
    actor.calibrate(lessons.inputs[trained])
    data = _tensors(lessons, actor, settings)
    batches = -(-len(trained) // BATCH)
    optimizer = torch.optim.AdamW(actor.parameters(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, settings.clone_epochs * batches + 4)

    def held_out() -> tuple[float, float]:
        with torch.no_grad():
            surprise, loss = _losses(actor, [part[judged] for part in data])
        return float(loss), float(surprise)

    untrained, best = held_out()[1], (np.inf, np.inf, actor)
    for _ in progress(range(settings.clone_epochs), "Cloning"):
        for batch in np.array_split(rng.permutation(trained), batches):
            optimizer.zero_grad()
            _losses(actor, [part[batch] for part in data])[1].backward()
            optimizer.step()
            schedule.step()
        best = min(best, (*held_out(), copy.deepcopy(actor)), key=lambda epoch: epoch[0])
    facts = {
        "steps": len(trained),
        "held_out_matches": len(held),
        "untrained_loss": untrained,
        "loss": best[1],
    }
    return best[2], facts


def _tensors(lessons: Lessons, actor: Actor, settings: Settings) -> list[torch.Tensor]:
    """The lessons, then the weight of the logged action in each step, and those of choices that are taught outright."""
    offers = lessons.offers.astype(np.float32)
    choices, pressing = drill(lessons.inputs, lessons.offers)
    drilled = np.where(pressing, settings.drill, settings.team_drill).astype(np.float32)
    # Smoothing towards an even choice leaves PPO something to try.
    taught = settings.explore * offers / (offers @ (MEMBERS @ MEMBERS.T).numpy())
    taught[np.arange(len(taught))[:, None], choices] += (1 - settings.explore) * drilled[:, None]
    # Logs cannot say how often to follow a guide, so those two heads are taught a set rate.
    follow = settings.follow
    for at, rate in ((FOLLOW_AT, follow), (GAZE_AT, follow * np.where(lessons.alert, ALERT_GAZE, 1.0))):
        offers[:, at + 1], taught[:, at], taught[:, at + 1] = follow > 0, 1 - rate, rate
    arrays = offers, lessons.moves, lessons.fits, (1 - settings.explore) * (1 - drilled), taught
    return [actor.standardise(lessons.inputs), *map(torch.from_numpy, arrays)]


def _losses(actor: Actor, batch: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    """The log loss of the logged actions, each summed over the intents that could have led to it; and the whole loss."""
    inputs, offers, moves, fits, logged, taught = batch
    log_chances = actor(inputs, offers)
    chances = log_chances.clamp(max=0).exp() * offers
    moved = ((moves * chances[:, None, head_slice(PACE)]).sum(dim=2) * chances[:, head_slice(GO)]).sum(dim=1)
    others = (chances * fits) @ MEMBERS[:, [LOOK, TRIGGER, ITEM]]
    surprise = -(moved.log() + others.log().sum(dim=1))
    return surprise.mean(), (logged * surprise - (taught * log_chances).sum(dim=1)).mean()
