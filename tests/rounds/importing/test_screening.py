"""Repairs, rules of quality, folders and the import command."""

import json
import shutil

import numpy as np
import polars as pl
import pytest

from fogstrike._base.errors import InputError
from fogstrike.cli import main
from fogstrike.maps import load_map
from fogstrike.rounds import read_rounds
from fogstrike.rounds.reading import LogWarning

ANA = pl.col("player") == "ana"
SECOND = pl.col("round") == 2


@pytest.mark.parametrize(
    ("spoil", "repair"),
    [
        (lambda t: t.filter(~(ANA & (pl.col("time") == 2))), "short gaps bridged"),
        (lambda t: t.filter(pl.col("time") != 2), "short gaps bridged"),
        (lambda t: t.with_columns(x=pl.when(~ANA | (pl.col("time") != 2)).then("x")), "short gaps bridged"),
        (
            lambda t: t.with_columns(x=pl.col("x") + 900 * (ANA & (pl.col("time") == 2))),
            "position jumps removed",
        ),
        (
            lambda t: pl.concat([t, t.filter(ANA).with_columns(player=pl.lit("coach"), alive=False)]),
            "coaches and other bystanders removed",
        ),
    ],
    ids=["lost row", "lost frame", "blank cell", "jump", "coach"],
)
def test_repairs_restore_the_true_tracks(match, table, run_import, spoil, repair):
    rounds, report = run_import(spoil(table))
    match.check(rounds)
    assert report.repairs[repair] > 0
    assert all(one.valid.all() for one in rounds)


def test_a_long_gap_is_masked(table):
    one = read_rounds(table.filter(~(ANA & pl.col("time").is_between(2, 4))))[0]
    slot = [player.name for player in one.players].index("ana")
    assert one.time[~one.valid[:, slot]].tolist() == [2, 2.5, 3, 3.5, 4]
    assert one.alive[:, slot].all() and np.isfinite(one.position).all()


def test_the_dead_do_not_follow_their_camera(match, table):
    match.check(
        read_rounds(table.with_columns(x=pl.when("alive").then("x").otherwise(9000 + pl.col("time"))))
    )


def test_sides_swap_between_rounds(table):
    swapped = pl.when(SECOND).then(pl.col("side").replace({"t": "ct", "ct": "t"})).otherwise("side")
    rounds = read_rounds(table.with_columns(side=swapped))
    assert [next(p.side for p in one.players if p.name == "ana") for one in rounds] == [0, 1]


def hit(time, amount):
    return pl.DataFrame(
        {"round": [2], "time": [time], "attacker": ["ana"], "victim": ["cy"], "damage": [amount]}
    )


def test_rules_of_quality(table, run_import):
    still = SECOND & (pl.col("side") == "ct")
    idle = table.with_columns(pl.when(still).then(0.0).otherwise(pl.col(axis)).alias(axis) for axis in "xy")
    knives = table.with_columns(weapon=pl.when(SECOND).then(pl.lit("knife")).otherwise(pl.lit("ak47")))
    short = table.filter(~(SECOND & ANA))
    for source, options, reason in [
        (idle, {}, "a side did nothing"),
        (knives, {}, "knife round"),
        (short, {"team_size": 5}, "fewer than 5 players"),
        (table, {"events": hit(4.0, 30)}, "early damage to a teammate"),
        (table, {"events": hit(5.0, 30)}, None),
        (table, {"events": hit(4.0, 2)}, None),
        (short, {}, None),
        (idle, {"keep_all": True}, None),
        (table.with_columns(is_warmup=SECOND), {}, "warm-up"),
    ]:
        rounds, report = run_import(source, **options)
        assert [one.number for one in rounds] == ([1] if reason else [1, 2])
        assert all(one.reason.startswith(reason) for one in report.files[0].dropped)


def test_a_match_given_twice_counts_once_in_any_format(match, table, tmp_path, run_import):
    match.write_archive(tmp_path / "a.zip")
    match.write_archive(tmp_path / "b.zip", match.archive_files(3))
    match.write_esta(tmp_path / "c.json")
    table.write_csv(tmp_path / "d.csv")
    read_rounds(tmp_path / "a.zip", anonymise=True).save(tmp_path / "e.parquet")
    rounds, report = run_import(tmp_path)
    match.check(rounds)
    assert report.reasons == {"given twice": 8}


def test_parts_of_a_match_are_joined_by_content(make_match, tmp_path):
    make_match(numbers=(3, 4), shift=1).write_archive(tmp_path / "a.zip")
    make_match(numbers=(1, 2), shift=2).write_archive(tmp_path / "b.zip")
    make_match(numbers=(1,), shift=3).write_archive(tmp_path / "c.zip")
    rounds = read_rounds(tmp_path)
    assert [[one.number for one in rounds if one.match == m] for m in rounds.matches] == [[1, 2, 3, 4], [1]]


def test_different_matches_with_one_id_stay_apart(make_match):
    tables = [make_match(shift=shift).table().with_columns(match=1) for shift in (0, 5)]
    assert read_rounds(tables).matches == ["1", "1 (2)"]


@pytest.fixture
def folder(make_match, tmp_path):
    folder = tmp_path / "mes matchs é"
    (folder / "deeper").mkdir(parents=True)
    make_match().write_archive(folder / "a.zip")
    (folder / "cut.zip").write_bytes((folder / "a.zip").read_bytes()[:900])
    (folder / ".DS_Store").write_bytes(b"\0")
    make_match(shift=7).table().with_columns(map=pl.lit("yard")).write_csv(folder / "deeper" / "b.csv")
    hit(4.0, 30).write_csv(folder / "deeper" / "b-events.csv")
    return folder


def test_a_bad_file_in_a_folder_is_named_and_skipped(folder):
    with pytest.warns(LogWarning) as caught:
        assert len(read_rounds(folder)) == 3
    assert ["cut.zip" in str(caught[0].message), "dropped 1" in str(caught[1].message)] == [True, True]
    with pytest.raises(InputError, match=r"cut\.zip"):
        read_rounds(folder, strict=True)


def test_the_command_reports_and_stores(folder, tmp_path, capsys):
    out = tmp_path / "out.parquet"
    assert main(["import", folder, "-o", out, "--json"]) == 0
    printed = capsys.readouterr()
    report = json.loads(printed.out)
    assert report["maps"] == {"de_test": 2, "yard": 1}
    assert report["dropped"] == {"early damage to a teammate": 1}
    assert report["skipped"] == [str(folder / "cut.zip")] and "cut.zip" in printed.err
    assert len(read_rounds(out)) == 3
    assert main(["import", folder, "-o", out, "--only-map", "Yard", "--played-by", "bots"]) == 0
    assert "dropped, early damage to a teammate: round 2" in capsys.readouterr().out
    assert (len(read_rounds(out)), read_rounds(out).source) == (1, "simulated")


def test_the_command_leaves_nothing_after_bad_input(folder, tmp_path, capsys):
    (tmp_path / "empty").touch()
    (tmp_path / "none").mkdir()
    (tmp_path / "picture").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    for arguments, message in [
        ([folder, "--strict"], "cut.zip: it is cut short"),
        ([tmp_path / "gone"], "gone does not exist"),
        ([tmp_path / "empty"], "empty: it is empty"),
        ([tmp_path / "none"], "none is an empty folder"),
        ([tmp_path / "picture"], "picture: it is not a log"),
        ([folder / "deeper" / "b-events.csv"], "--events"),
    ]:
        assert main(["import", *arguments, "-o", tmp_path / "out"]) == 1
        assert message in capsys.readouterr().err
        assert not (tmp_path / "out").exists()


def test_the_command_reports_the_share_off_a_map(tmp_path, capsys):
    x, y, z = load_map("tiny").centers[0]
    rows = [f"1,{time},a,t,{x + 9000 * (time == 3)},{y},{z},0" for time in range(4)]
    (tmp_path / "t.csv").write_text("\n".join(["round,time,player,side,x,y,z,yaw", *rows]))
    assert main(["import", tmp_path / "t.csv", "--map", "tiny", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["off_map"] == 0.25


def test_the_command_does_not_overwrite_a_log(folder):
    before = (folder / "a.zip").read_bytes()
    assert main(["import", folder, "-o", folder / "a.zip"]) == 1
    assert (folder / "a.zip").read_bytes() == before


def test_anonymising_leaves_no_name_and_keeps_who_is_who(match, tmp_path):
    match.write_archive(tmp_path / "a.zip")
    shutil.move(tmp_path / "a.zip", tmp_path / "Owls.zip")
    assert main(["import", tmp_path / "Owls.zip", "-o", tmp_path / "out", "--anonymise"]) == 0
    stored = repr(pl.read_parquet(tmp_path / "out").select(pl.exclude("x", "y", "z", "time")).rows())
    assert not [word for word in (*match.names, "Owls", "Foxes", "7656119") if word in stored]
    first, second = read_rounds(tmp_path / "out")
    assert first.players == second.players and len({player.id for player in first.players}) == 10
    assert first.source == "human"
