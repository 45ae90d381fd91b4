"""The Bayes filter of `tactical`: one distribution b_k(s) over motion states s for each slot k.

A step is `predict`, then `condition` on not having been sensed, then `associate_position` for each
sighting or death and `associate_sound` for each sound. likelihoods.py has the observation models.

Opponents are anonymous, so a slot stands for nobody in particular. An observation goes to the slot that
explains it best, and every other slot takes on that slot's old belief in proportion to the probability
that it was really them. Hladky's hard matching (5.4) stakes everything on the best slot.

Shapes are those of the mathematics. lanes.py says how a (slots, states) array lies in memory, and has
the operations on it. Kernels allocate nothing, so each function writes into its last arguments.
"""

from __future__ import annotations

import numpy as np

from ..._base.compiled import kernel, part
from ...senses.hearing import HIT
from . import lanes
from .lanes import TINY, Transitions, Work
from .motion import Motion

STRAY = 0.004  # the probability of jumping, in a step, to wherever is usual, so that nothing is impossible
AGAIN = 4.0  # the extra weight, as a sound's source, of someone who has just given themselves away
SURE = 0.98  # an association this probable leaves the other slots alone
UNCLAIMED, SIGHTED = -1, -2  # in Work.claim, beside the kinds of sound


@kernel
def predict(
    transitions: Transitions,
    phase: int,
    steps: int,
    living: np.ndarray,
    belief: np.ndarray,
    prior: np.ndarray,
) -> None:
    """Move the beliefs forward in time: prior_k = (1 - e) belief_k T^steps + e living_k u.

    Here e = 1 - (1 - STRAY)^max(steps, 1), so that every state is possible even if no time has passed.

    Args:
        transitions: by phase, the transition matrix T, (states, states), and the usual distribution u,
            (states,).
        phase: the phase of the round, which picks T and u.
        steps: how many steps to move forward.
        living: (slots,) 1 for a slot in use, and 0 otherwise.
        belief: (slots, states) the last posterior. It is used as scratch space.
        prior: (slots, states) the result.
    """
    for step in range(steps):
        if step:
            lanes.copy(prior, belief)
        lanes.transition(belief, transitions, phase, prior)
    strayed = 1 - ((1 - STRAY) ** steps if steps > 1 else 1 - STRAY)
    lanes.mix(prior if steps else belief, strayed, living, transitions.usual[phase], prior)


@part
def condition(prior: np.ndarray, likelihood: np.ndarray, marginal: np.ndarray, posterior: np.ndarray) -> None:
    """Apply Bayes' rule to every slot: posterior_k(s) = prior_k(s) L(s) / Z_k.

    Args:
        prior: (slots, states) the beliefs before the observation.
        likelihood: (states,) L(s) = P(observation | s).
        marginal: (slots,) receives the marginal likelihood Z_k = sum_s prior_k(s) L(s).
        posterior: (slots, states) the result. An empty slot stays zero.
    """
    lanes.dot(prior, likelihood, marginal)
    lanes.multiply_and_divide(prior, likelihood, marginal, posterior)


@part
def normalise(weights: np.ndarray, total: float | np.float32) -> None:
    """Turn weights into probabilities, in place: p(i) = w(i) / sum_j w(j).

    Args:
        weights: (n,) the weights w, of states or of slots.
        total: their sum, which the caller has added up while working them out.
    """
    for index in range(np.uint64(len(weights))):
        weights[index] /= total


@part
def associate_position(
    motion: Motion, work: Work, belief: np.ndarray, living: np.ndarray, cell: int, dead: bool, soft: bool
) -> int:
    """Assign an opponent who was seen in a cell, alive or dead, to a slot. Return the slot, or -1.

    P(k) is proportional to sum_s prior_k(s) L(s) / Z_k. The other slots have to stay hidden, so dividing
    by Z_k favours one that could hardly have done so. The chosen slot is emptied by a death, and otherwise
    keeps the part of its prior that lies in the cell's patch.

    Args:
        motion: the layout of the states.
        work: holds the prior and Z of `condition`, and L from `likelihoods.of_position`.
        belief: (slots, states) updated in place.
        living: (slots,) updated in place.
        cell: where the opponent is, or -1 if that is unknown.
        dead: whether they died there.
        soft: False for hard matching.
    """
    lanes.dot(work.prior, work.likelihood, work.association)
    for slot in range(len(living)):
        work.association[slot] = work.association[slot] / (work.marginal[slot] + TINY) if cell >= 0 else 1.0
    best = _likeliest_slot(work, living, np.int64(SIGHTED))
    if best < 0:
        return best
    posterior = work.likelihood  # which has served its purpose
    lanes.fill(posterior, 0.0)
    if dead:
        living[best] = 0
    else:
        patch, total = motion.patch[cell], 0.0
        first, end = motion.first_state[patch], motion.first_state[patch + 1]
        for state in range(first, end):
            posterior[state] = lanes.get(work.prior, best, state)
            total += posterior[state]
        normalise(posterior[first:end], total)
        work.claim[best] = SIGHTED
    _assign(posterior, best, work.association, soft, belief)
    return best


@part
def associate_sound(
    work: Work, belief: np.ndarray, living: np.ndarray, engaged: np.ndarray, kind: int, soft: bool
) -> None:
    """Assign a sound or a hit to a hidden slot. A hit that sighted opponents explain better is ignored.

    P(k) is proportional to (1 + AGAIN engaged_k) sum_s b_k(s) L(s). The chosen slot's new belief is
    proportional to L(s) sum_k b_k(s), over the slots that could be the source.

    Args:
        work: holds L, from `likelihoods.of_sound` or `likelihoods.of_hit`.
        belief: (slots, states) b, updated in place.
        living: (slots,) 1 for a slot in use.
        engaged: (slots,) 1 for an opponent who was just sensed, fading to 0.
        kind: the kind of `Sound`. A slot explains one of each kind in a step, but any number of hits.
        soft: False for hard matching.
    """
    lanes.dot(belief, work.likelihood, work.association)
    lead = 0.0  # of the sighted opponents over the hidden ones
    for slot in range(len(living)):
        lead += work.association[slot] if work.claim[slot] == SIGHTED else -work.association[slot]
        work.association[slot] *= 1 + AGAIN * engaged[slot]
    best = _likeliest_slot(work, living, SIGHTED if kind == HIT else kind)
    if best < 0 or (kind == HIT and lead > 0):
        return
    posterior, total = work.likelihood, 0.0
    for state in range(np.uint64(len(posterior))):
        if posterior[state] > 0:
            posterior[state] *= lanes.sum_slots(belief, state, work.association)
            total += posterior[state]
    if total > TINY:
        normalise(posterior, np.float32(total))
        work.claim[best] = kind
        _assign(posterior, best, work.association, soft, belief)


@part
def _likeliest_slot(work: Work, living: np.ndarray, barred: int | np.int64) -> int:
    """Normalise `work.association` over the slots that are free, and return the likeliest, or -1."""
    weights, best, total = work.association, -1, 0.0
    for slot in range(len(living)):
        free = living[slot] > 0 and work.claim[slot] != SIGHTED and work.claim[slot] != barred
        weights[slot] = weights[slot] + TINY if free else 0.0
        total += weights[slot]
        # The margin gives ties to the first slot, whatever the rounding.
        if free and (best < 0 or weights[slot] > 1.001 * weights[best]):
            best = slot
    if best >= 0:
        normalise(weights, total)
    return best


@part
def _assign(
    posterior: np.ndarray, best: int, association: np.ndarray, soft: bool, belief: np.ndarray
) -> None:
    """Set b_best = posterior, (states,). If `soft`, first set each b_k = (1 - P(k)) b_k + P(k) b_best."""
    if soft and association[best] < SURE:
        lanes.move_towards(best, association, belief)
    lanes.set_slot(posterior, best, belief)
