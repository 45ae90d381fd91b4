"""No command writes over what it reads, and each finds out before its work that it cannot write."""

import json
import os
import shutil

import pytest
import typer

from fogstrike.cli import main
from fogstrike.cli._app import build_app
from fogstrike.envs import simulate
from fogstrike.rounds import read_rounds

# Each command with its inputs, and the option that names an output. `IN` stands for one input at a time.
COMMANDS = [
    ("belief fit --map IN --rounds IN", "-o"),
    ("belief score --map IN --test IN --train IN --guesses IN --models IN", "--report"),
    ("bot export IN --map IN", "-o"),
    ("compare --map IN --humans IN --bots IN --train IN", "-o"),
    ("course level 1", "-o"),
    ("course experiment --bots IN", "-o"),
    ("fidelity --map IN --rounds IN --train IN --physics IN", "-o"),
    ("fit --map IN --rounds IN", "-o"),
    ("import IN --map IN --events IN --settings IN", "-o"),
    ("kronis fit --map IN --rounds IN --belief IN", "-o"),
    ("map build --nav IN --rounds IN --plan IN --drawing IN --triangles IN", "-o"),
    ("map show IN --rounds IN", "-o"),
    ("modeller fit --player a --rounds IN", "-o"),
    ("openings --map IN --rounds IN --bots IN", "-o"),
    ("openings --map IN --rounds IN --bots IN", "--save-bot"),
    ("play --map IN --with IN --against IN --belief IN --rules IN", "-o"),
    ("simulate --map IN --t IN --ct IN --bots IN --rounds IN --physics IN --belief IN", "-o"),
    ("study guess IN --map IN", "-o"),
    ("study score-guess IN --rounds IN --map IN --belief IN --train IN", "-o"),
    ("study spot --humans IN --bots IN --map IN", "-o"),
    ("tournament IN --map IN --rounds IN --physics IN --belief IN", "-o"),
    ("view IN --map IN --belief IN --train IN", "-o"),
]
WRITE_FOLDERS = ["belief sweep --map a --train a --test a", "dataset dust2", "train", "baselines", "serve"]
WRITE_FOLDERS += [
    "experiment beliefs --map tiny --rounds rounds",
    "experiment likeness --map tiny --rounds rounds",
]


@pytest.fixture(scope="module")
def played():
    return simulate("tiny", count=6, seed=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "log").write_text("precious")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def refusal(capsys, folder):
    def run(command):
        assert main(command.split()) == 1
        assert (folder / "logs" / "log").read_text() == "precious"
        return capsys.readouterr().err

    return run


def test_every_command_that_writes_is_tried_here():
    def writers(command, path):
        for name, inner in getattr(command, "commands", {}).items():
            yield from writers(inner, f"{path}{name} ")
        if any({"--out", "--report"} & {*one.opts} for one in command.params):
            yield path

    found = list(writers(typer.main.get_command(build_app()), ""))
    tried = [command for command, _ in COMMANDS] + [f"{command} " for command in WRITE_FOLDERS]
    assert len(found) > 20
    assert [name for name in found if not any(one.startswith(name) for one in tried)] == []


@pytest.mark.parametrize(("command", "option"), COMMANDS)
def test_no_input_is_overwritten_and_no_work_is_wasted(refusal, command, option):
    parts = command.split("IN")
    for k in range(1, len(parts)):
        named = "missing".join(parts[:k]) + "logs/log" + "missing".join(parts[k:])
        assert "is also an input" in refusal(f"{named} {option} logs/log"), named
    assert "is a folder" in refusal(f"{command} {option} logs")
    assert "End its name in" in refusal(f"{command} {option} out.csv")


def test_a_folder_that_a_bot_is_given_is_an_input(refusal):
    assert "is also an input" in refusal("simulate --ct logged(rounds='logs') -o logs/log")


@pytest.mark.parametrize("command", WRITE_FOLDERS)
def test_a_folder_that_cannot_be_made_is_refused(refusal, played, command):
    played.save("rounds")
    assert "is a file" in refusal(f"{command} -o logs/log/run")


@pytest.mark.parametrize(
    ("source", "out"),
    [
        ("logs/log", "other/../logs/log"),
        ("logs/log", "soft"),
        ("soft", "logs/log"),
        ("logs/log", "hard"),
        ("logs", "logs/log"),
        ("other", "logs/log"),
        (".", "soft"),
    ],
)
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
def test_the_guard_sees_through_other_names(refusal, folder, source, out):
    (folder / "other").mkdir()
    (folder / "other" / "link").symlink_to(folder / "logs" / "log")
    (folder / "soft").symlink_to("logs/log")
    os.link("logs/log", "hard")
    assert "is also an input" in refusal(f"map build --rounds {source} -o {out}")


def test_files_inside_a_bots_name_are_inputs(refusal):
    assert "is also an input" in refusal("simulate --t hunter(belief='logs/log') -o logs/log")


def test_two_outputs_need_two_names(refusal):
    assert "two outputs" in refusal("openings --map a --rounds a -o same --save-bot same")


def test_an_earlier_result_among_the_logs_may_be_replaced(played):
    played.save("store/a.parquet")
    command = "belief fit --map tiny --model clock --rounds store -o store/clock.belief"
    assert main(command.split()) == 0
    with pytest.warns(match="clock.belief"):
        assert main(command.split()) == 0


def test_importing_a_folder_into_itself_keeps_what_was_stored(played, refusal):
    played[:4].save("store/all.parquet")
    played[4:].save("store/new.parquet")
    for _ in range(2):
        assert main(["import", "store", "-o", "store/all.parquet"]) == 0
        assert [one.fingerprint for one in read_rounds("store/all.parquet")] == [
            one.fingerprint for one in played
        ]
    simulate("default", count=1).save("store/new.parquet")
    assert "6 of its rounds would be lost" in refusal("import store --only-map default -o store/all.parquet")
    assert len(read_rounds("store/all.parquet")) == 6


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
def test_a_terminals_escapes_in_names_are_spelled_out(played, capsys, folder):
    from dataclasses import replace

    from fogstrike.rounds import Rounds

    name = "\x1b]0;owned\x07\x9b2J"
    Rounds(replace(one, map_name=name, match=name) for one in played).save("odd/a.parquet")
    shutil.copy("odd/a.parquet", f"odd/{name}.parquet")
    assert main(["import", "odd"]) == 0
    assert main(["view", "odd/a.parquet", "-o", "a.html"]) == 1
    assert main(["import", "odd/a.parquet", "-o", f"logs/log/{name}"]) == 1
    said = "".join(capsys.readouterr())
    assert said.count(r"\x1b]0;owned\x07\x9b2J") >= 3 and not {*"\x1b\x07\x9b"} & {*said}
    assert main(["import", "odd", "--json"]) == 0
    assert name in str(json.loads(capsys.readouterr().out)["files"][0]["path"])
