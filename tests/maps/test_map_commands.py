import json

import pytest
from PIL import Image

from fogstrike.cli import main
from fogstrike.maps import load_map
from fogstrike.rounds import Rounds


@pytest.fixture(autouse=True)
def files(hairpin, walk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hairpin().json(tmp_path / "level.json")
    Rounds([walk([(60, 75, 0), (900, 75, 0)], [(60, 270, 0), (900, 270, 0)])]).save(tmp_path / "play.parquet")
    (tmp_path / "room.txt").write_text("T..A..C")


def test_build_then_show(capsys):
    options = "--nav level.json --rounds play.parquet --site A=900,170 -o a.map --json"
    assert main(["map", "build", *options.split()]) == 0
    built = json.loads(capsys.readouterr().out)
    assert built["hash"] == load_map("a.map").hash and built["sites"] == ["A"]
    assert main(["map", "show", "a.map", "--rounds", "play.parquet", "--from", "60,75", "--json"]) == 0
    fit = json.loads(capsys.readouterr().out)["fit"]
    assert fit["on_map"] == 1 and fit["kills_in_sight"] is None
    with Image.open("a-sheet.png") as sheet:
        assert sheet.width > 2 * sheet.height


def test_a_drawing_is_stored_and_shown_as_a_page(tmp_path):
    assert main(["map", "build", "--drawing", "room.txt", "--name", "<$b$>", "-o", "room.map"]) == 0
    assert main(["map", "show", "--map", "room.map", "--from", "site a", "-o", "room.html"]) == 0
    page = (tmp_path / "room.html").read_text()
    assert "&lt;$b$&gt;" in page and "<$b$>" not in page


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build -o out.map", "needs a nav mesh"),
        ("build --nav missing.nav -o out.map", "missing.nav does not exist"),
        ("build --nav play.parquet -o out.map", "play.parquet is not a nav mesh"),
        ("build --nav level.json --cell-size 0 -o out.map", "cell size"),
        ("build --nav level.json --spawn red=1,2 -o out.map", "t, ct or any"),
        ("build --nav level.json --site 1,2 -o out.map", "NAME=X,Y"),
        ("build --nav level.json --drawing room.txt -o out.map", "Give it alone"),
        ("build --nav level.json -o level.json", "also an input"),
        ("show level.json", "map build"),
        ("show tiny --from nowhere", "one of the places"),
        ("show tiny -o sheet.doc", ".png"),
    ],
)
def test_bad_input_leaves_a_message_and_no_file(command, message, capsys, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["map", *command.split()]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
