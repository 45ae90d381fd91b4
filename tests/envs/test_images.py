"""Images against the map, the view and the belief, pixel by pixel."""

import numpy as np
import pytest
from numpy.testing import assert_equal

from fogstrike._base.bits import unpack
from fogstrike.envs import defuse_v0
from fogstrike.envs.shards.images import CHANNELS, MIDDLE, SIZE
from fogstrike.games import Rules
from fogstrike.games.engine.actions import SIZES

RULES = Rules(t_players=3, ct_players=3, round_seconds=20, fuse_seconds=10)


def world_points(view, mate, cell_size):
    """(SIZE, SIZE) each pixel's place, as x + iy."""
    rows, columns = np.mgrid[:SIZE, :SIZE]
    offset = ((MIDDLE - rows) + 1j * (MIDDLE - columns)) * np.exp(1j * np.radians(view.yaw[0, mate]))
    return complex(*view.position[0, mate, :2]) + offset * cell_size


def test_pixels_show_what_lies_there():
    env = defuse_v0.batch_env(1, "tiny", "hsmm", rules=RULES, bots={"ct": "scripted"}, images=True)
    game_map, attack, sighted, dead = env.game_map, env.policy("scripted", "t"), 0, 0
    observations, _ = env.reset(seed=0)
    for _ in range(80):
        observations, *_, info = env.step(np.tile(attack(observations[:, :3]), (1, 2, 1)))
        view, image = env.view("t"), dict(zip(CHANNELS, info["image"][0, 0], strict=True))
        assert not info["image"][0, 3:].any()
        if not view.alive[0, 0]:
            dead += 1
            assert not info["image"][0, 0].any()
            continue
        points = world_points(view, 0, game_map.cell_size)
        offsets = points[..., None] - (game_map.centers[:, 0] + 1j * game_map.centers[:, 1])
        reach = np.maximum(abs(offsets.real), abs(offsets.imag)) / game_map.cell_size
        cell, inside, outside = reach.argmin(axis=-1), reach.min(axis=-1) < 0.499, reach.min(axis=-1) > 0.501
        assert (image["floor"][inside] == 128).all() and not image["floor"][outside].any()
        assert_equal(image["seen"][inside] > 0, unpack(view.seen, game_map.n_cells)[0, cell[inside]])
        density = env.belief("t")[0].sum(axis=0).clip(0, 1)
        assert image["belief"][inside] == pytest.approx(255 * density[cell[inside]] ** 0.25, abs=0.6)
        bomb = image["landmarks"] == 255
        assert_equal(image["landmarks"][inside & ~bomb] > 0, game_map.site[cell[inside & ~bomb]] >= 0)
        for marked, places in (
            (image["teammates"], view.position[0, view.alive[0]]),
            (image["opponents"], view.sighting_position[0, : view.sightings[0]]),
            (bomb, game_map.centers[view.bomb_cell]),
        ):
            gaps = abs(points[marked > 0][:, None] - (places[:, 0] + 1j * places[:, 1])) / game_map.cell_size
            assert (gaps < 0.71).any(axis=0).all() and (gaps < 0.71).any(axis=1).all()
        sighted += view.sightings[0]
    assert sighted and dead


def test_of_stacked_floors_a_pixel_shows_the_nearest_in_height(dust2):
    env, stacked = defuse_v0.batch_env(1, dust2, images=True), 0
    image, view = env.reset(seed=0)[1]["image"][0, 5, CHANNELS.index("floor")], env.view("ct")
    points, z = world_points(view, 0, dust2.cell_size), view.position[0, 0, 2]
    for pixel, point in np.ndenumerate(points):
        reach = np.abs(dust2.centers[:, :2] - (point.real, point.imag)).max(axis=1) / dust2.cell_size
        rises = dust2.centers[reach < 0.499, 2] - z
        if len(rises):
            stacked += len(rises) > 1
            assert image[pixel] == pytest.approx(np.clip(128 + min(rises, key=abs) / 4, 1, 255), abs=0.51)
    assert stacked > 5


def test_images_change_nothing_else_and_the_last_one_is_of_the_ending():
    plain, cut, longer = (
        defuse_v0.batch_env(2, "tiny", images=images, max_steps=steps)
        for images, steps in ((False, 3), (True, 2), (True, 3))
    )
    actions = np.random.default_rng(0).integers(SIZES, size=(2, 10, len(SIZES)))
    for env in (plain, cut, longer):
        env.reset(seed=0), env.step(actions)
    observations, *_, info = longer.step(actions)
    assert_equal(observations, plain.step(actions)[0])
    assert_equal(cut.step(actions)[-1]["terminal_image"], info["image"])
