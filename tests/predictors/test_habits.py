"""`tactical(adapt=true)`, against opponents who repeat themselves."""

from dataclasses import replace

import numpy as np
import pytest

from fogstrike.agents import Driver
from fogstrike.envs import defuse_v0
from fogstrike.evaluation import score_beliefs
from fogstrike.evaluation.beliefs.trials import Trial, earlier_occupancies
from fogstrike.games import Rules
from fogstrike.maps import draw_map
from fogstrike.predictors import Tracker, check_predictor, fit_predictor, load_predictor
from fogstrike.predictors.habits import SMOOTHED, STRETCHES, Habits
from fogstrike.rounds import InputError, Player, Round, Rounds
from fogstrike.senses.logs import LoggedViews

# T leave the middle of the top for either side, and come into CT's sight only at the bottom.
RING = "\n".join(
    ["#" * 31, f"#{'.' * 14}T{'.' * 14}#", *[f"#.{'#' * 27}.#"] * 20, f"#A{'.' * 13}C{'.' * 13}B#", "#" * 31]
)


@pytest.fixture(scope="module")
def ring():
    return draw_map(RING)


@pytest.fixture(scope="module")
def matches(ring):
    def path(start, site):
        goal, cells = int(np.flatnonzero(ring.site == site)[0]), [int(ring.locate(start[:3]))]
        while len(cells) < 44:
            onward = [cells[-1], *ring.moves[ring.moves[:, 0] == cells[-1], 1]]
            cells.append(min(onward, key=lambda cell: ring.distance[goal, cell]))
        return ring.centers[cells]

    t, ct = (ring.spawns[ring.spawn_side == side][0] for side in (0, 1))
    players = [Player(f"p{k}", side=k // 3, team="ab"[k // 3]) for k in range(5)]

    def play(name, sites):
        """Two CT stand back to back. Each round is a little apart, so that none counts as a copy."""
        rng, posts = np.random.default_rng(list(name.encode())), np.tile(ct[:3], (44, 1))
        return Rounds(
            Round(
                match=name,
                number=number,
                players=players,
                time=np.arange(44) / 2,
                position=np.stack([*[path(t, site)] * 3, posts, posts], 1)
                + rng.uniform(-9, 9, (5, 3)) * (1, 1, 0),
                yaw=np.tile([0, 0, 0, 0, 180], (44, 1)),
            )
            for number, site in enumerate(sites, 1)
        )

    return play


@pytest.fixture(scope="module")
def fitted(ring, matches):
    rounds = sum((matches(name, [0, 1] * 4) for name in "xyz"), Rounds())
    return fit_predictor("tactical(adapt=true)", ring, rounds)


def share_going_to(site, ring, density):
    middle = ring.centers[:, 0].mean()
    return density[(ring.centers[:, 0] - middle) * (2 * site - 1) > 0].sum() / density.sum()


def test_looking_back_is_the_exact_smoother_for_one_opponent(ring):
    rng, steps = np.random.default_rng(0), 4
    moves = rng.dirichlet(np.full(64, 0.3), (STRETCHES, 64)).astype("f4")
    evidence, habits = rng.random((steps, 64)) ** 4 + 0.05, Habits(ring, 1, moves, np.eye(64))
    belief, onward = np.full(64, 1 / 64), np.ones(64)
    for step in range(steps):
        belief = (belief @ moves[step - 1] if step else belief) * evidence[step]
        habits.believed[0, step] = belief / belief.sum()
    for step in range(steps - 1, 0, -1):
        onward = moves[step - 1] @ (evidence[step] * onward)
    expected, habits.unplanted[:] = habits.believed[0, 0] * onward, 1
    assert habits.smooth_round(0)[SMOOTHED, 0] == pytest.approx(expected / expected.sum(), rel=0.01)


@pytest.mark.parametrize("site", [0, 1])
def test_a_team_that_keeps_going_one_way_is_expected_there_until_the_match_ends(ring, matches, fitted, site):
    tracker = Tracker(fitted, ring, "ct", 2, 3)
    driver = Driver(lambda rows: np.zeros((*rows.shape[:2], 7), int), ring, "ct", 2, 3, belief=fitted)
    shares = []
    for one in matches("new", [site] * 7):
        for user in (tracker, driver):
            user.reset(match=one.number == 7)
        for view, _ in LoggedViews(ring, [one], 1):
            poses, seen = np.c_[view.position[0], view.yaw[0]], view.sighting_position[0, : view.sightings[0]]
            for user in (tracker, driver):
                user.update(view.time[0], poses, seen)
            if view.time[0] == 10:
                assert driver._running.seat.belief.density()[0] == pytest.approx(tracker.density(), abs=1e-4)
                shares.append(share_going_to(site, ring, tracker.density()))
    assert (
        0.25 < shares[0] < 0.75
        and 1 - shares[5] < 0.6 * (1 - shares[0])
        and shares[6] == pytest.approx(shares[0], abs=0.02)
    )


def test_scoring_gives_what_one_belief_gives_round_after_round(ring, matches, fitted):
    rounds = matches("new", [1] * 6)
    belief = fitted.start(ring, 1, 3, [None])
    expected = [
        [belief.update(view) or belief.points()[0] for view, _ in LoggedViews(ring, [one], 1)]
        for one in rounds
    ]
    shuffled = rounds[::-1] + matches("other", [0] * 3)
    pasts = earlier_occupancies(ring, shuffled, 1, "sight", fitted)
    points = Trial(ring, shuffled, 1, "sight", 0.5).run(fitted, 0, pasts=pasts)[0]
    assert np.array_equal(points[:, 5::-1].swapaxes(0, 1), expected)
    swapped = replace(rounds[5], players=[replace(one, team="ba"[one.side]) for one in rounds[5].players])
    assert [len(past) for past in earlier_occupancies(ring, rounds[:5] + [swapped], 1, "sight", fitted)] == [
        0,
        1,
        2,
        3,
        4,
        0,
    ]


def test_it_gains_on_a_repeater_and_loses_little_on_a_team_that_varies(ring, matches, fitted, tmp_path):
    fitted.save(tmp_path / "belief")
    plain = load_predictor(tmp_path / "belief", ring)
    assert plain.adapts
    plain.adapts, ratios = False, []
    for sites in ([0] * 10, [0, 1, 1, 0, 1, 0, 0, 1, 0, 1]):
        scores = score_beliefs(ring, matches("new", sites), {"plain": plain, "adapting": fitted})
        ratios.append(scores.value("adapting", "t") / scores.value("plain", "t"))
    assert ratios[0] < 0.8 and ratios[1] < 1.1


def test_an_env_learns_over_a_match_and_then_starts_anew(ring, fitted):
    env = defuse_v0.batch_env(1, ring, fitted, rules=Rules(t_players=3, ct_players=2, round_seconds=6))
    env.reset(seed=0)
    habits, learned = env.shards[0].beliefs_by_side[1].belief.habits, []
    while len(learned) < 21:
        if len(env.step(np.zeros((1, 5, 7), int))[-1]["ended"]):
            learned.append(bool(habits._sums.any()))
    assert learned == [True] * 19 + [False, True]


def test_it_conforms_and_its_option_is_checked(ring, matches):
    check_predictor("tactical(adapt=true)", ring, matches("x", [0, 1, 1]))
    with pytest.raises(InputError, match="true or false"):
        fit_predictor("tactical(adapt=2)", ring, matches("x", [0]))
