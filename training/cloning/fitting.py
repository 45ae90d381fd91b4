"""Behaviour cloning: the network that makes logged actions likeliest, judged on held-out matches."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator

import numpy as np
import torch

from ..._base.progress import progress
from ...agents.policy.inputs import INPUTS
from ...agents.policy.intents import FOLLOW_AT, GAZE_AT, GO, GO_AT, ITEM, LOOK, PACE, TRIGGER, head_slice
from ..networks import MEMBERS, Actor
from ..settings import Settings
from .drill import drill
from .examples import Examples

HELD_OUT = 0.15  # of the matches
BATCH, RATE, DECAY = 512, 3e-3, 0.05
EXPOSED_WAY, EXPOSED_GAZE = 0.8, 0.5  # in line with an opponent, a guide is kept this much less often


def clone(examples: Examples, settings: Settings) -> tuple[Actor, dict[str, float]]:
    """The actor of the epoch that did best on held-out matches, and its log loss there.

    With a single match nothing is held out, and the loss is of the steps trained on.
    """
    rng = np.random.default_rng(settings.seed)
    torch.manual_seed(settings.seed)
    matches = rng.permutation(np.unique(examples.match))
    held = matches[: max(round(HELD_OUT * len(matches)), 1) if len(matches) > 1 else 0]
    trained = np.flatnonzero(~np.isin(examples.match, held))
    judged = np.flatnonzero(np.isin(examples.match, held)) if len(held) else trained
    actor = Actor(settings.width)
    actor.calibrate(examples.inputs[trained])
    offers, taught = _taught_outright(examples.inputs, examples.offers, settings)
    tensors = [
        actor.standardise(examples.inputs),
        *map(torch.from_numpy, (offers, taught, examples.moves, examples.fits)),
    ]

    def losses(rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        inputs, offers, taught, moves, fits = (part[rows] for part in tensors)
        log_chances = actor(inputs, offers)
        surprise = _surprise(log_chances.clamp(max=0).exp() * offers, moves, fits)
        return (1 - settings.explore) * surprise - (taught * log_chances).sum(dim=1).mean(), surprise

    @torch.no_grad()
    def held_out() -> list[float]:
        return [float(loss) for loss in losses(judged)]

    untrained = held_out()[1]
    epochs = _descend(actor, lambda rows: losses(rows)[0], trained, settings.clone_epochs, rng, "Cloning")
    _, loss, best = min(((*held_out(), copy.deepcopy(actor)) for _ in epochs), key=lambda epoch: epoch[0])
    return best, {
        "steps": len(trained),
        "held_out_matches": len(held),
        "untrained_loss": untrained,
        "loss": loss,
    }


def teach_drill(cloned: Actor, inputs: np.ndarray, offers: np.ndarray, settings: Settings) -> Actor:
    """A copy of the clone that, in states like these, keeps the drill with the chance `settings.drill`."""
    actor, rules, weight = copy.deepcopy(cloned), drill(inputs, offers, settings.follow > 0), settings.drill
    offered, taught = _taught_outright(inputs, offers, settings)
    standard, rows = actor.standardise(inputs), np.arange(len(inputs))
    with torch.no_grad():
        chances = cloned(standard, torch.from_numpy(offered)).clamp(max=0).exp().numpy() * offered
    taught[:, GO_AT:] += (1 - settings.explore) * (1 - weight) * chances[:, GO_AT:]
    taught[rows[:, None], rules.choices] += (1 - settings.explore) * weight
    for at, leaves in ((FOLLOW_AT, rules.own_way), (GAZE_AT, rules.own_gaze)):
        taught[:, at + 1] = (1 - weight) * taught[:, at + 1] + weight * settings.follow * ~leaves
        taught[:, at] = 1 - taught[:, at + 1]
    allowed, targets = torch.from_numpy(offered), torch.from_numpy(taught)

    def loss(batch: np.ndarray) -> torch.Tensor:
        return -(targets[batch] * actor(standard[batch], allowed[batch])).sum(dim=1).mean()

    rng = np.random.default_rng(settings.seed)
    for _ in _descend(actor, loss, rows, 2 * settings.clone_epochs, rng, "Drilling") if weight else ():
        pass
    return actor


def _descend(
    actor: Actor,
    loss: Callable[[np.ndarray], torch.Tensor],
    rows: np.ndarray,
    epochs: int,
    rng: np.random.Generator,
    description: str,
) -> Iterator[None]:
    """Minimise `loss` over batches of `rows`, pausing after each epoch."""
    batches = -(-len(rows) // BATCH)
    optimizer = torch.optim.AdamW(actor.parameters(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, epochs * batches + 4)
    for _ in progress(range(epochs), description):
        for batch in np.array_split(rng.permutation(rows), batches):
            optimizer.zero_grad()
            loss(batch).backward()
            optimizer.step()
            schedule.step()
        yield


def _taught_outright(
    inputs: np.ndarray, offers: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """The offers with the guides among them, and the weights of choices that come from no log."""
    offers = offers.astype(np.float32)
    # Smoothing towards an even choice leaves PPO something to try.
    taught = settings.explore * offers / (offers @ (MEMBERS @ MEMBERS.T).numpy())
    # Logs cannot say how often to follow a guide, so those two heads are taught a set rate.
    exposed = inputs[:, INPUTS.index("exposed")]
    for at, kept in ((FOLLOW_AT, EXPOSED_WAY), (GAZE_AT, EXPOSED_GAZE)):
        rate = settings.follow * kept**exposed
        offers[:, at + 1], taught[:, at], taught[:, at + 1] = settings.follow > 0, 1 - rate, rate
    return offers, taught


def _surprise(chances: torch.Tensor, moves: torch.Tensor, fits: torch.Tensor) -> torch.Tensor:
    """The mean log loss of logged actions, each summed over the intents that could have led to it."""
    moved = ((moves * chances[:, None, head_slice(PACE)]).sum(dim=2) * chances[:, head_slice(GO)]).sum(dim=1)
    others = (chances * fits) @ MEMBERS[:, [LOOK, ITEM, TRIGGER]]
    return -(moved.log() + others.log().sum(dim=1)).mean()
