"""Logs with no heights, on a map whose floors stack."""

from dataclasses import replace

import pytest

from fogstrike._base.errors import InputError
from fogstrike.evaluation import score_beliefs
from fogstrike.maps import build_map
from fogstrike.maps.heights import on_floor
from fogstrike.rounds import Rounds, read_rounds
from fogstrike.rounds.types import Event

LOW, HIGH = -300, -50  # a height of zero is nearer to the bridge
ROAD = [(700, -350, LOW), (700, 550, LOW)]
OVER = [(50, 100, LOW), (200, 100, LOW), (500, 100, HIGH), (950, 100, HIGH)]


@pytest.fixture(scope="module")
def mesh(new_level, tmp_path_factory):
    """A ramp to a bridge, and a way round to a road that passes under it."""
    level = new_level()
    yard = level.area(0, -400, 200, 200, LOW)
    ramp = level.area(200, 0, 500, 200, LOW, joins=[yard])
    level.areas[ramp - 1][0][1:3] = [(500, 0, HIGH), (500, 200, HIGH)]
    level.area(500, 0, 1000, 200, HIGH, joins=[ramp])
    lane = level.area(200, -400, 600, -200, LOW, joins=[yard])
    level.area(600, -400, 800, 600, LOW, joins=[lane])
    return level.json(tmp_path_factory.mktemp("bridge") / "bridge.json")


@pytest.fixture(scope="module")
def bridge(mesh):
    return build_map(mesh)


@pytest.fixture(scope="module")
def played(walk):
    shot = {"kind": Event.SHOT, "time": 2.25, "actor": 0, "target": -1, "position": (700, 100, 0)}
    return walk(ROAD, OVER, events=[shot])


@pytest.fixture(scope="module")
def flat(played):
    return replace(played, position=played.position * (1, 1, 0), extra={"missing": ["z"]})


def test_each_track_keeps_to_the_floor_that_it_walks(bridge, played, flat):
    true = bridge.locate(played.position)
    assert (bridge.locate(flat.position) != true).any()
    lent = on_floor(bridge, flat)
    assert (bridge.locate(lent.position) == true).all()
    assert lent.events["position"].tolist() == [[700, 100, LOW]]
    assert lent.fingerprint == flat.fingerprint
    assert on_floor(bridge, played) is played


def test_scores_are_those_of_the_log_with_heights(bridge, played, flat):
    zeros = read_rounds(Rounds([flat]).to_frame().drop("human"))
    scores = [
        score_beliefs(bridge, rounds, "uniform") for rounds in (Rounds([played]), Rounds([flat]), zeros)
    ]
    assert len({round(each.value("uniform")) for each in scores}) == 1


def test_a_flat_log_opens_no_way_between_floors(mesh, bridge, flat, walk):
    off_the_side = walk(ROAD, [(950, 100, HIGH), (700, 100, HIGH), (700, 550, HIGH)])
    under, over = [700, 100, LOW], [700, 100, HIGH]
    # Stepping off the bridge onto the road is what a track on the wrong floor looks like.
    built = build_map(
        mesh,
        Rounds([flat, replace(off_the_side, position=off_the_side.position * (1, 1, 0), extra=flat.extra)]),
    )
    assert built.walk_distance(under, over) == pytest.approx(bridge.walk_distance(under, over), rel=0.1)
    assert built.moves.tolist() == bridge.moves.tolist()
    assert any("no heights" in note for note in built.notes)


def test_a_site_inside_another_is_refused(mesh):
    with pytest.raises(InputError, match="site A lies wholly inside the site B"):
        build_map(mesh, sites={"A": (700, 500), "B": (701, 500)})
