import shutil
import zipfile

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.games import Rules
from fogstrike.rounds import Event, Weapon, read_rounds
from fogstrike.rounds.types import HAS_BOMB, THROUGH_WALL

TWIN = "dust2/train/2026-05-17_de_dust2_Team_Spirit-vs-Team_Falcons_12-16.zip"


@pytest.mark.parametrize(("version", "rate"), [(2, 64), (3, 64), (2, 100), (3, 128)])
def test_tracks_and_events(make_match, tmp_path, version, rate):
    match = make_match(rate=rate)
    rounds = read_rounds(match.write_archive(tmp_path / "no suffix", match.archive_files(version)))
    match.check(rounds)
    one = rounds[0]
    assert (one.source, one.map_name, one.winner, one.reason, one.duration) == (
        "human",
        "de_test",
        0,
        "exploded",
        12,
    )
    assert one.events["kind"].tolist() == [Event.SHOT, Event.SMOKE, Event.KILL, Event.PLANT]
    shot, smoke, kill, plant = one.events
    assert shot["position"].tolist() == match.position(1, 0, 1.25)
    assert (smoke["until"], smoke["position"].tolist()) == (24, [5, 6, 7])
    assert [one.players[kill[role]].name for role in ("actor", "target")] == ["Zoë", "gus"]
    assert (kill["time"], kill["weapon"], kill["flags"]) == (6.25, Weapon.RIFLE, THROUGH_WALL)
    assert one.labels[plant["label"]] == "A"
    assert {one.labels[place] for place in one.place.ravel()} == {"Yard"}
    assert np.flatnonzero(one.flags[0] & HAS_BOMB).tolist() == [plant["actor"]]


def test_sides_labelled_the_wrong_way_round_are_corrected(match, tmp_path, run_import):
    files = match.archive_files()
    for track in files["replay"]["rounds"][1]["players"]:
        track["side"] = {"t": "ct", "ct": "t"}[track["side"]]
    rounds, report = run_import(match.write_archive(tmp_path / "m.zip", files))
    match.check(rounds)
    assert report.repairs["rounds whose sides were the wrong way round"] == 1


def test_frames_that_the_exporter_closed_up_go_back_to_their_time(match, tmp_path):
    files = match.archive_files()
    replay = files["replay"]["rounds"][0]
    for lost in (19, 9, 5):
        replay["frameCount"] -= 1
        for track in replay["players"]:
            for column in ("x", "y", "z", "yaw", "hp", "weapon", "flags"):
                del track[column][lost]
    match.check(read_rounds(match.write_archive(tmp_path / "m.zip", files)))


def test_a_player_whom_the_parser_lost_neither_dies_nor_comes_back(match, tmp_path):
    files = match.archive_files()
    whole = read_rounds(match.write_archive(tmp_path / "whole.zip", files))[0]
    for column in ("x", "y", "z", "hp", "flags"):
        files["replay"]["rounds"][0]["players"][0][column][2:14] = [0] * 12
    one = read_rounds(match.write_archive(tmp_path / "m.zip", files))[0]
    assert (one.alive == whole.alive).all()
    assert np.count_nonzero(~one.valid) == 12


def test_a_replay_that_stops_early_is_cut_off(match, tmp_path, run_import):
    files = match.archive_files()
    replay = files["replay"]["rounds"][1]
    replay["frameCount"] = 9
    for track in replay["players"]:
        track.update({name: values[:9] for name, values in track.items() if isinstance(values, list)})
    rounds, report = run_import(match.write_archive(tmp_path / "m.zip", files))
    assert (len(rounds), report.reasons) == (1, {"cut off": 1})


def test_an_unzipped_archive_reads_the_same(match, tmp_path):
    with zipfile.ZipFile(match.write_archive(tmp_path / "m.zip")) as archive:
        archive.extractall(tmp_path / "folder" / "m")
    match.check(read_rounds(tmp_path / "folder"))
    match.check(read_rounds(shutil.make_archive(tmp_path / "again", "zip", tmp_path / "folder")))


def test_a_later_format_is_refused_by_name(match, tmp_path):
    files = match.archive_files()
    files["manifest"]["schemaVersion"] = "cs2-demo-format/4.0"
    with pytest.raises(InputError, match=r"m\.zip.*cs2-demo-format/4\.0"):
        read_rounds(match.write_archive(tmp_path / "m.zip", files))


def test_the_real_matches(dust2_train, dust2_test):
    assert (len(dust2_train), len(dust2_train.matches), len(dust2_test), len(dust2_test.matches)) == (
        191,
        9,
        110,
        5,
    )
    rounds = dust2_train + dust2_test
    assert rounds.source == "human"
    assert np.mean([one.winner == 0 for one in rounds]) == pytest.approx(0.52, abs=0.005)
    for one in rounds:
        assert [one.labels[place] for place in one.place[0]] == ["TSpawn"] * 5 + ["CTSpawn"] * 5
        assert one.side.tolist() == [0] * 5 + [1] * 5
        kills = one.events[one.events["kind"] == Event.KILL]
        if one.reason == "elimination":
            assert np.count_nonzero(one.side[kills["target"]] != one.winner) == 5


def test_the_real_tracks_agree_with_the_kills_where_frames_were_lost(data_dir):
    for one in read_rounds(data_dir / "nuke/test/2026-05-24_de_nuke_LGCY-vs-FLC_11-13.zip"):
        kills = one.events[one.events["kind"] == Event.KILL]
        tracked = one.position[one.frames_at(kills["time"]), kills["target"]]
        assert np.linalg.norm(tracked - kills["target_position"], axis=1).max(initial=0) < 64


def test_the_real_version_3_sample_has_the_tracks_of_its_twin(data_dir):
    old, new = read_rounds(data_dir / TWIN), read_rounds(data_dir / "formats" / "cs2df-3.0")
    assert len(old) == 28
    assert old.to_frame().drop("yaw").equals(new.to_frame().drop("yaw"))
    assert (old.to_frame()["yaw"] - new.to_frame()["yaw"]).abs().max() <= 0.5


def test_the_fuse_is_that_of_the_real_rounds(dust2_train):
    fuses = [
        np.ptp(one.events["time"][np.isin(one.events["kind"], (Event.PLANT, Event.EXPLODE))])
        for one in dust2_train
        if Event.EXPLODE in one.events["kind"]
    ]
    assert len(fuses) > 30
    assert fuses == pytest.approx([Rules().fuse_seconds] * len(fuses), abs=0.05)


def test_a_fire_that_version_2_dates_by_its_end_starts_when_version_3_says(data_dir):
    old, new = (
        np.concatenate([one.events[one.events["kind"] == Event.FIRE] for one in read_rounds(data_dir / path)])
        for path in (TWIN, "formats/cs2df-3.0")
    )
    twins = (np.abs(old["position"][:, None] - new["position"]).max(axis=2) < 1) & (
        old["actor"][:, None] == new["actor"]
    )
    errors = np.abs(old["time"][:, None] - new["time"])[twins]
    assert len(errors) > 0.9 * len(new) > 100 and np.quantile(errors, 0.8) < 0.1 and errors.mean() < 0.2
