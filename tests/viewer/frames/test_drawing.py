import io
import pickle
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from fogstrike._base.bits import pack
from fogstrike._base.errors import InputError
from fogstrike.viewer import Painter, round_gif
from fogstrike.viewer.colours import HEAT_COLOURS, PLAYER_COLOURS, rgb
from fogstrike.viewer.frames.animation import Film
from fogstrike.viewer.frames.window import Window
from fogstrike.viewer.plan import Plan, cell_floors
from fogstrike.viewer.reports.document import Document
from fogstrike.viewer.reports.plots import new_figure, plot_map

NOBODY = (np.zeros((0, 3)), [], [], [])
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
DICHROMATS = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.048], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def colour_at(painter, frame, point):
    x, y = painter.pixels(point)[0]
    return frame[int(y), int(x)].astype(int)


def with_upper_floor(game_map, cells, height=300):
    """The map with a copy of `cells` above them."""
    count, new = game_map.n_cells, np.full(game_map.n_cells + 1, -1)
    new[cells] = count + np.arange(len(cells))
    copied = new[game_map.moves]
    return replace(
        game_map,
        centers=np.vstack([game_map.centers, game_map.centers[cells] + np.float32([0, 0, height])]),
        grid=np.dstack([game_map.grid[..., 0], new[game_map.grid[..., 0]]]).astype(np.int32),
        moves=np.vstack([game_map.moves, copied[(copied >= 0).all(axis=1)]]),
        distance=np.pad(game_map.distance, (0, len(cells)), constant_values=9999),
        **{
            name: np.concatenate([getattr(game_map, name), getattr(game_map, name)[cells]])
            for name in ("column", "place", "site")
        },
    )


def test_players_are_drawn_where_they_stand_with_north_up(tiny):
    painter = Painter(tiny, 440)
    south, north = (tiny.spawns[tiny.spawn_side == side][0, :3] for side in (0, 1))
    frame = painter.draw([south, north], [np.nan] * 2, [0, 1], [True, True])
    assert frame.shape == (painter.height, 440, 3) and frame.dtype == np.uint8
    assert painter.pixels(north)[0, 1] < painter.pixels(south)[0, 1]
    assert tuple(colour_at(painter, frame, south)) == rgb(PLAYER_COLOURS[0])
    assert tuple(colour_at(painter, frame, north)) == rgb(PLAYER_COLOURS[1])


def test_a_player_who_is_not_shown_leaves_no_pixel(tiny):
    painter = Painter(tiny, 300)
    hidden = painter.draw(tiny.centers[:2], [0, 0], [0, 1], [True, False], shown=[False, False], names="ab")
    assert np.array_equal(hidden, painter.draw(*NOBODY))


def test_fog_darkens_and_heat_colours_the_right_cells(tiny):
    painter, middle = Painter(tiny, 440, places=False), tiny.centers[:, 0].mean()
    west = tiny.centers[:, 0] < middle
    a, b = tiny.centers[tiny.centers[:, 0].argmin()], tiny.centers[tiny.centers[:, 0].argmax()]
    plain, fogged, hot = (painter.draw(*NOBODY, **extra) for extra in ({}, {"seen": west}, {"heat": west}))
    assert colour_at(painter, fogged, a).sum() > colour_at(painter, plain, a).sum()
    assert colour_at(painter, fogged, b).sum() < colour_at(painter, plain, b).sum()
    assert colour_at(painter, hot, a)[2] > colour_at(painter, plain, a)[2] + 20
    assert np.array_equal(colour_at(painter, hot, b), colour_at(painter, plain, b))
    assert np.array_equal(fogged, painter.draw(*NOBODY, seen=pack(west)))


def test_things_far_off_the_frame_are_clipped(tiny):
    painter = Painter(tiny, 200)
    far = np.array([[-1e4, 0, 0], [1e4, 1e4, 0], [0, -1e4, 0]])
    frame = painter.draw(far, [0] * 3, [0, 1, 9], [True, True, False], names="abc", smokes=far, bomb=far[0])
    assert np.array_equal(frame, painter.draw(*NOBODY))


@pytest.mark.parametrize("vision", DICHROMATS)
def test_sides_and_heat_read_without_full_colour_vision(vision):
    def as_seen(colours):
        return np.clip((np.array(colours) / 255) ** 2.2 @ np.transpose(DICHROMATS[vision]), 0, 1)

    t, ct = as_seen([rgb(colour) for colour in PLAYER_COLOURS[:2]]) ** (1 / 2.2)
    assert np.linalg.norm(t - ct) > 0.5
    opacity = HEAT_COLOURS[:, 3:] / 255
    assert (np.diff(as_seen(HEAT_COLOURS[:, :3] * opacity + 40 * (1 - opacity)) @ LUMINANCE) > 0).all()


def test_walls_lie_exactly_between_floor_and_no_floor(tiny):
    plan = Plan(tiny)
    floor = {tuple(square) for square in plan.square.tolist()}
    expected = set()
    for x, y in floor:
        edges = {(-1, 0): (0, 0, 0, 1), (1, 0): (1, 0, 1, 1), (0, -1): (0, 0, 1, 0), (0, 1): (0, 1, 1, 1)}
        for (dx, dy), edge in edges.items():
            if (x + dx, y + dy) not in floor:
                expected.add(tuple(np.add(edge, (x, y, x, y)).tolist()))
    assert set(map(tuple, plan.walls.tolist())) == expected


def test_a_whole_storey_gets_its_own_sheet_but_a_bridge_does_not(tiny):
    storeys = with_upper_floor(tiny, np.arange(tiny.n_cells))
    plan = Plan(storeys)
    assert plan.floor.tolist() == [0] * tiny.n_cells + [1] * tiny.n_cells
    assert len(np.unique(plan.square, axis=0)) == storeys.n_cells
    assert np.allclose(plan.project(storeys.centers), plan.square + 0.5)
    bridged = with_upper_floor(tiny, np.arange(3))
    assert not cell_floors(bridged).any()
    assert Plan(bridged).shown.max() < tiny.n_cells


def test_plot_map_puts_values_at_world_coordinates(tiny):
    bridged = with_upper_floor(tiny, np.array([7]))
    values = np.zeros(bridged.n_cells)
    values[[7, -1]] = 2, 3
    image = plot_map(new_figure()[1], bridged, values, places=True)
    (left, _, bottom, _), grid = image.get_extent(), image.get_array()
    row, column = np.unravel_index(grid.argmax(), grid.shape)
    assert grid.max() == 5
    assert np.allclose(np.array([column, row]) * 64 + 32 + (left, bottom), tiny.centers[7, :2])
    with pytest.raises(InputError, match="one value per cell"):
        plot_map(new_figure()[1], tiny, values)


def test_a_report_keeps_what_it_is_given_as_text(tmp_path):
    text = '<script>alert("x")</script> & <img src=x>'
    report = Document(text).heading(text).paragraph(text).note(text).bullets([text]).code(text)
    report.table([text, "n"], [[text, 1234.56], ["", float("nan")]]).figure(new_figure()[0], text)
    report.save(tmp_path / "report.html")
    parser, tags, words = HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), words.append
    parser.feed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "script" not in tags and tags.count("img") == 1
    assert words.count(text) == 10 and "1,235" in words and "–" in words


def test_a_window_shows_the_frame_and_can_be_closed_and_copied(tiny):
    pygame = pytest.importorskip("pygame")
    window, frame = Window(fps=0), Painter(tiny, 200).draw(*NOBODY)
    window.show(frame)
    assert np.array_equal(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), frame)
    assert pickle.loads(pickle.dumps(window)).fps == 0
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    window.show(frame)
    window.show(frame)
    assert window.closed and not pygame.display.get_init()


def test_a_gif_shows_the_round_at_the_asked_speed(tiny, rounds, predictors):
    one, painter = rounds[0], Painter(tiny, 330)
    gif = Image.open(io.BytesIO(round_gif(tiny, one, "CT", predictors["clock"], width=330, speed=5, start=2)))
    assert gif.n_frames == 17 and gif.info["duration"] == 100
    gif.seek(16)
    (last,) = Film(painter, one, 1, predictors["clock"]).frames(np.array([10.0]))
    assert np.abs(np.array(gif.convert("RGB"), int) - last).mean() < 4


def test_a_gif_goes_on_until_its_side_knows_how_the_round_ended(tiny, late_elimination, monkeypatch):
    draw, drawn = Painter.draw, []
    monkeypatch.setattr(
        Painter, "draw", lambda *given, **more: drawn.append((given, more)) or draw(*given, **more)
    )
    round_gif(tiny, late_elimination, "t", width=200, speed=30)
    (*_, side, alive, _), options = drawn[-1]
    assert alive[side == 1].tolist() == [False, False] and "T won (elimination)" in options["caption"]
    assert "won" not in drawn[-2][1]["caption"]


def test_a_side_s_film_hides_the_opponents_it_cannot_see(tiny, rounds):
    position = rounds[0].position.copy()
    position[0, 2:] += (128, 0, 0)
    films = [
        [next(Film(Painter(tiny, 330), one, side).frames(np.zeros(1))) for one in (rounds[0], moved)]
        for side in ("t", None)
        for moved in [replace(rounds[0], position=position)]
    ]
    assert np.array_equal(*films[0]) and not np.array_equal(*films[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"side": "blue"}, "no side 'blue'"),
        ({"speed": 0}, "above zero"),
        ({"start": 99}, "lasts 10.0 s"),
        ({"width": 5}, "width must be"),
        ({"speed": 1e-4}, "higher speed"),
    ],
)
def test_bad_gif_options_are_named(tiny, rounds, options, message):
    with pytest.raises(InputError, match=message):
        round_gif(tiny, rounds[0], **options)
