import json
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fogstrike.agents import LearnedBot, load_bot
from fogstrike.agents.defuse.logged import Logged
from fogstrike.cli import main
from fogstrike.envs import simulate
from fogstrike.games import Physics, Rules
from fogstrike.maps import load_map
from fogstrike.rounds import InputError, Rounds
from fogstrike.training import runs, train
from fogstrike.training.data import fit_belief, gather
from fogstrike.training.evaluating import win_rates
from fogstrike.training.job import _helper
from fogstrike.training.opponents import check_rivals
from fogstrike.training.ppo.checkpoints import to_arrays
from fogstrike.training.ppo.league import League
from fogstrike.training.ppo.rollouts import Pool
from fogstrike.training.runs import Run
from fogstrike.training.settings import choose_settings, read_changes


def run_in(folder, data, changes, **options):
    return Run(folder, data, "none", choose_settings("quick", changes), "test", **options)


@pytest.mark.slow
def test_a_seed_repeats_whatever_the_threads(data, small, tmp_path):
    def weights(name, seed, threads):
        return run_in(tmp_path / name, data, small | {"seed": seed}).train(None, threads).weights.turn_out

    first = weights("a", 1, 1)
    np.testing.assert_array_equal(first, weights("b", 1, 2))
    assert not np.array_equal(first, weights("c", 2, 1))


@pytest.mark.slow
def test_ctrl_c_leaves_a_bot_and_the_run_resumes(data, small, tmp_path, monkeypatch):
    small |= {"likeness": 0.01, "correcting": 0.25, "pool": {"past": 1, "exploiter": 1}}
    learn, states = League.learn, []

    def interrupted(league, data, stage, updates, *given):
        for update in updates:
            states.append(to_arrays(league))
            if len(states) == 3:
                raise KeyboardInterrupt
            yield from learn(league, data, stage, range(update, update + 1), *given)

    monkeypatch.setattr(League, "learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_in(tmp_path, data, small).train(None)
    assert load_bot(tmp_path / "bot", "tiny").training["updates_done"] == 2
    assert len(simulate("tiny", tmp_path / "bot", count=1)) == 1
    with pytest.raises(InputError, match="unfinished run with other settings"):
        run_in(tmp_path, data, small | {"seed": 9})
    assert run_in(tmp_path, data, small | {"seed": 9}, restart=True).curve == []

    assert run_in(tmp_path, data, small).train(None).training["updates_done"] == 4
    assert len(states) == 5 and states[3].keys() == states[2].keys()
    assert {"learner", "exploiter", "past", "record", "stages"} == {name.split("/")[0] for name in states[2]}
    assert {"networks", "actor_critic", "discriminator"} == {
        name.split("/")[1] for name in states[2] if name.startswith("learner/")
    }
    for name, array in states[2].items():
        np.testing.assert_array_equal(states[3][name], array)
    log = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.step for event in log.Scalars("train/kl")] == [1, 2, 3, 4]
    assert log.Scalars("train/kl")[-1].value > 0  # though the preset has no anchor
    for name in ("entropy", "approx_kl", "clipped", "explained_variance", "decisions_per_second"):
        assert len(log.Scalars(f"train/{name}")) == 4
    assert json.loads((tmp_path / "run.json").read_text())["device"] == "cpu"


def test_a_restart_keeps_the_unfinished_run(data, small, tmp_path):
    run_in(tmp_path, data, small | {"updates": 1}).train(None)
    unfinished = {name: (tmp_path / name).read_bytes() for name in ("bot", "checkpoint")}
    run_in(tmp_path, data, small | {"updates": 1, "seed": 9}, restart=True).train(None)
    assert {name: (tmp_path / "earlier" / "1" / name).read_bytes() for name in unfinished} == unfinished
    assert (tmp_path / "bot").read_bytes() != unfinished["bot"]


def test_a_finished_run_is_kept_and_none_of_it_stays_beside_the_new_bot(data, small, tmp_path):
    small["updates"] = 1
    first = Run(tmp_path, data, "clock", choose_settings("quick", small), "test")
    first.finish(first.train(fit_belief(data, "clock")).training)
    (tmp_path / "notes.txt").touch()
    before = {file.name: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    for seed in (1, 2):
        run = run_in(tmp_path, data, small | {"seed": seed})
        run.finish(run.train(None).training)
    kept = {
        file.name: file.read_bytes() for file in (tmp_path / "earlier" / "1").rglob("*") if file.is_file()
    }
    assert "belief" in kept and kept | {"notes.txt": b""} == before
    assert not (tmp_path / "belief").exists() and (tmp_path / "notes.txt").exists()
    seeds = [
        load_bot(one / "bot", "tiny").training["settings"]["seed"]
        for one in (tmp_path / "earlier" / "2", tmp_path)
    ]
    assert seeds == [1, 2]
    with pytest.raises(InputError, match="the file that this run writes"):
        train("tiny", out=tmp_path, pool={str(tmp_path / "bot"): 1})


def test_a_folder_in_use_is_refused(tmp_path):
    script = "import sys, pathlib\nfrom fogstrike._base.folders import locked\n"
    script += "with locked(pathlib.Path(sys.argv[1])): print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as other:
        other.stdout.readline()
        with pytest.raises(InputError, match="in use by another"):
            train("tiny", out=tmp_path)
        other.kill()
    with pytest.raises(InputError, match="bomb site"):  # the lock ended with its process
        train("arena", out=tmp_path)


def test_a_finished_bot_is_reused_only_with_the_same_code_physics_and_files(
    data, small, tmp_path, monkeypatch
):
    def opened(data=data):
        return Run(tmp_path, data, str(stored), choose_settings("quick", small | {"updates": 0}), "test")

    stored = tmp_path / "given.belief"
    fit_belief(data, "clock").save(stored)
    run = opened()
    run.finish(run.train(None).training)
    assert opened().finished_bot()
    slower = Rules(physics=Physics(speeds=(200.0,) * 5))
    assert not opened(replace(data, rules=slower)).finished_bot()
    with monkeypatch.context() as patch:
        patch.setattr(runs, "code_digest", lambda _: "edited")
        assert not opened().finished_bot()
    fit_belief(data, "uniform").save(stored)
    assert not opened().finished_bot()


def test_shaping_scales_the_trainers_rewards(data):
    def rewards(shaping):
        shaped = replace(data, rules=Rules(shaping=shaping))
        bot, settings = LearnedBot(data.game_map, 4), choose_settings("quick", {"games": 4, "steps": 80})
        pool = Pool(shaped, bot, {"scripted": 1}, settings, np.random.default_rng(0))
        return pool.begin(None)().outcomes.rewards

    none, once, twice = map(rewards, (0, 1, 2))
    assert not none.any() and once.any()
    np.testing.assert_allclose(twice, 2 * once, atol=1e-5)


def test_no_round_that_built_the_map_is_tested_on(played, tmp_path):
    def built_from(rounds):
        replace(load_map("tiny"), built_from=tuple(one.fingerprint for one in rounds)).save(tmp_path / "map")
        return tmp_path / "map"

    with pytest.raises(InputError, match="that the map tiny was built from"):
        gather(built_from(played), played[:16], played[16:], None, Rules())
    data = gather(built_from(played), played, None, None, Rules())
    assert not len(data.test) and "built from every match" in data.notes[0]
    assert gather(built_from(played[16:]), played, None, None, Rules()).test.matches == played[8:16].matches


@pytest.mark.slow
def test_likeness_is_not_judged_on_the_rounds_that_were_cloned(played, files, capsys):
    replace(load_map("tiny"), built_from=tuple(one.fingerprint for one in played)).save(files / "map")
    given = ["--map", files / "map", "--rounds", files / "train.parquet", "--settings", files / "small.json"]
    options = ["--belief", "none", "--count", 2, "--workers", 1, "-o", files / "run", "--json"]
    assert main(["train", *given, *options, "--against", "hunter(belief=cheating-oracle)"]) == 0
    printed = capsys.readouterr()
    record = json.loads(printed.out)
    assert record["likeness"] is None and "Likeness is not judged" in printed.err
    assert any("cheats" in note for note in record["notes"])
    assert main(["experiment", "likeness", *given, "-o", files / "curve"]) == 1
    assert "Give --test" in capsys.readouterr().err


def test_no_round_that_the_initial_bot_learned_from_is_tested_on(played, small, tmp_path):
    def trained(name, rounds, init=None):
        data = gather("tiny", rounds, None, None, Rules(), init)
        run_in(tmp_path / name, data, small | {"updates": 0}, init=init and load_bot(init, "tiny")).train(
            None
        )
        return tmp_path / name / "bot"

    first = trained("first", played[16:])
    second = trained("second", played[:8], first)
    rebuilt = replace(load_map("tiny"), spans=load_map("tiny").spans // 2)
    assert rebuilt.hash != load_map("tiny").hash
    for bot, game_map in ((first, "tiny"), (second, "tiny"), (first, rebuilt)):
        with pytest.raises(InputError, match="8 test rounds .* that the bot to go on from has learned from"):
            gather(game_map, played[:8], played[16:], None, Rules(), bot)
    assert gather("tiny", played, None, None, Rules(), first).test.matches == played[8:16].matches
    unlisted = load_bot(first, "tiny")
    unlisted.trained_on = ()
    with pytest.raises(InputError, match="has learned from"):
        gather("tiny", played[:8], played[16:], None, Rules(), unlisted)
    assert load_bot(FIXTURE, "tiny").trained_on == load_bot(FIXTURE, "tiny").belief.trained_on != ()


def test_a_runs_record_names_no_code(tmp_path):
    pool = {"pool": {"hunter(belief='mine.py:Mine')": 1}}
    (tmp_path / "typed.json").write_text(json.dumps(pool))
    (tmp_path / "run.json").write_text(json.dumps({"settings": pool}))
    assert read_changes(tmp_path / "typed.json") == pool
    with pytest.raises(InputError, match="names the code mine.py:Mine"):
        read_changes(tmp_path / "run.json")


def test_the_helper_gets_its_arguments_as_they_were_when_submitted():
    with _helper(2) as start:
        growing, counts = {}, []
        for key in range(20):
            counts.append(start(len, growing))
            growing[key] = key
        assert [count() for count in counts] == list(range(20))


@pytest.fixture
def files(played, small, tmp_path):
    played[:16].save(tmp_path / "train.parquet")
    played[16:].save(tmp_path / "test.parquet")
    (tmp_path / "small.json").write_text(json.dumps(small))
    return tmp_path


def test_the_main_job(files, capsys):
    rounds = ["--rounds", files / "train.parquet", "--test", files / "test.parquet"]
    options = [
        "--settings",
        files / "small.json",
        "--count",
        12,
        "--belief",
        "hsmm",
        "--workers",
        1,
        "--against",
        "rusher,logged",
        "--json",
    ]
    assert (
        main(["train", "--map", "tiny", *rounds, *options, "--preset", "humanlike", "--out", files / "run"])
        == 0
    )
    record, run = json.loads(capsys.readouterr().out), files / "run"
    assert {path.name for path in run.iterdir()} == {
        "belief",
        "bot",
        "report.html",
        "run.json",
        "tensorboard",
    }
    assert set(record["beliefs"]["models"]) == {"hsmm", "pf", "clock"}
    rates = record["win_rates"]["scripted"]
    assert rates["mean_interval"][1] > rates["mean"] == pytest.approx((rates["t"] + rates["ct"]) / 2)
    assert record["versions"]["torch"] and read_changes(run / "run.json") == record["settings"]
    page = (run / "report.html").read_text(encoding="utf-8")
    assert all(
        words in page
        for words in ("Wins as CT", "Beliefs against the true positions", "Likeness", "Learning")
    )
    assert load_bot(run / "bot", "tiny").belief.name == "hsmm"
    assert list(record["stages"]) == ["cloned", "corrected", "improved"]
    assert list(record["win_rates"]) == ["scripted", "rusher", "logged"] and "Corrected" in page


FIXTURE = Path(__file__).parents[1] / "fixtures" / "learned-v1.bot"


@pytest.mark.slow
@pytest.mark.parametrize(("game_map", "rounds"), [("tiny", False), ("tiny", True), ("default", False)])
def test_a_bot_goes_on_from_where_it_was(played, small, tmp_path, game_map, rounds):
    options = small | {"updates": 1, "count": 2, "against": (), "workers": 1, "preset": "humanlike"}
    record = train(game_map, played if rounds else None, init=FIXTURE, out=tmp_path, **options)
    before, after = load_bot(FIXTURE, "tiny"), load_bot(record["bot"], game_map)
    assert list(record["stages"]) == ["initial", "improved"] and bool(record["clone"]) == rounds
    assert 0 < np.abs(after.weights.second - before.weights.second).max() < 0.01
    kept = after.belief.trained_on == before.belief.trained_on
    assert after.belief.name == "hsmm" and kept == (game_map == "tiny" and not rounds)


@pytest.mark.slow
def test_a_users_own_belief_trains_a_bot(files, small):
    class Even:
        def reset(self, game_map, side, opponents, rng):
            self.cells = game_map.n_cells

        def update(self, view):
            pass

        def density(self):
            return np.ones(self.cells)

    example = str(Path(__file__).parents[2] / "examples" / "numpy_predictor.py") + ":Drift"
    options = small | {"updates": 1, "count": 2, "against": ()}
    for belief in (Even, example):
        record = train("tiny", files / "train.parquet", belief=belief, out=files / "run", **options)
        with pytest.raises(InputError, match="which is code"):
            load_bot(record["bot"], "tiny")
        with pytest.raises(InputError, match="Give --belief"):
            train("tiny", files / "train.parquet", init=record["bot"], out=files / "again", **options)
        assert len(simulate("tiny", load_bot(record["bot"], "tiny", belief=belief), count=1)) == 1


def test_a_pool_meets_the_training_rounds_and_the_report_the_held_out_ones(
    data, small, tmp_path, monkeypatch
):
    met = []
    monkeypatch.setattr(
        Logged,
        "start",
        lambda bot, seat, start=Logged.start: met.append(len(seat.log.known)) or start(bot, seat),
    )
    run = Run(tmp_path, data, "none", choose_settings("quick", small | {"pool": {"logged": 1}}), "quick")
    bot = run.train(None)

    def steps(rounds):
        return pytest.approx(sum(len(one.time) for one in rounds), rel=0.1)

    assert met and all(rows == steps(data.train) for rows in met)
    assert check_rivals(data, run.settings) == ["scripted", "logged"]
    # Attackers who neither plant nor fire cannot win, and defenders who face them cannot lose.
    assert win_rates(data, bot, "idle", 2, 0)["ct"] == 1 and win_rates(data, "idle", "logged", 2, 0)["t"] == 0
    assert met[-1] == steps(data.test)
    assert check_rivals(data, choose_settings("quick", {})) == ["scripted"]  # these rounds are not people's
    people = replace(
        data,
        test=Rounds(replace(one, players=[replace(p, human=True) for p in one.players]) for one in data.test),
    )
    assert check_rivals(people, choose_settings("quick", {})) == ["scripted", "logged"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--map tiny --rounds missing.parquet", "missing.parquet"),
        ("--map default --rounds train.parquet", "train.parquet"),
        ("--map tiny --rounds train.parquet --test train.parquet", "also among the training rounds"),
        ("--map tiny --test test.parquet", "--rounds"),
        ("--map arena", "bomb site"),
        ("--map tiny --dataset dust2", "brings its own map"),
        ("--belief crystal", "no belief 'crystal'"),
        ("--map tiny --rounds train.parquet --belief hsmm(colour=1) --workers 1", "colour"),
        ("--preset best", "no preset 'best'"),
        ("--settings typo.toml", "typo.toml: There is no setting 'updatez'"),
        ("--settings range.toml", "correcting is 2"),
        ("--map tiny --rounds train.parquet --settings pool.toml", "no bot or file named 'nobody'"),
        ("--map tiny --rounds train.parquet --device tpu", "no device 'tpu'"),
        ("--map tiny --rounds train.parquet --init hunter", "no learned network"),
        ("--map tiny --rounds train.parquet --init missing", "missing does not exist"),
        ("--map tiny --rounds train.parquet --against nobody", "no bot or file named 'nobody'"),
        ("--out train.parquet/run", "is a file"),
    ],
)
def test_bad_input_leaves_nothing(files, capsys, monkeypatch, arguments, message):
    monkeypatch.chdir(files)
    for name, text in (("typo", "updatez = 3"), ("range", "correcting = 2"), ("pool", "pool = {nobody = 1}")):
        (files / f"{name}.toml").write_text(text)
    assert main(["train", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert not (files / "runs").exists()


@pytest.mark.slow
def test_a_killed_run_without_data_resumes_and_says_what_it_used(files):
    script, run = Path(__file__).parents[2] / "train.py", files / "run"
    options = ["--settings", files / "small.json", "--updates", "60", "--count", "8", "--belief", "clock"]
    command = [sys.executable, script, "--map", "tiny", *options, "--out", run]
    process = subprocess.Popen([*command, "--workers", "1"], stderr=subprocess.DEVNULL)
    while process.poll() is None and not (run / "checkpoint").exists():
        time.sleep(0.02)
    process.kill()
    assert process.wait() in (-signal.SIGKILL, 1) and (run / "checkpoint").exists()
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "Resuming" in said and "simulated, scripted play" in said
    assert "scripted play" in (run / "report.html").read_text(encoding="utf-8")
