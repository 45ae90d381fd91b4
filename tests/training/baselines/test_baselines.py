import json

import pytest

from fogstrike.cli import main
from fogstrike.envs import TASKS
from fogstrike.training.baselines import learners, running
from fogstrike.training.baselines.learners import ALGORITHMS, Run, carry_out


def baselines(capsys, out, *options):
    assert main(["baselines", "--workers", "1", "--json", "-o", out, *options]) == 0
    return json.loads(capsys.readouterr().out)


def test_tasks_are_listed(capsys):
    assert main(["tasks", "--json"]) == 0
    printed = capsys.readouterr()
    assert list(json.loads(printed.out)["tasks"]) == list(TASKS) and all(
        name in printed.err for name in TASKS
    )


@pytest.mark.slow
def test_it_reports_and_resumes(capsys, tmp_path, monkeypatch):
    options = ["--tasks", "plant-v1", "--samples", 2048, "--count", 20]
    first = baselines(capsys, tmp_path, *options, "--seeds", 1)
    done = []
    monkeypatch.setattr(running, "carry_out", lambda run: done.append(run.seed) or carry_out(run))
    random, scripted, learner = baselines(capsys, tmp_path, *options, "--seeds", 2)["rows"]
    assert done == [1] and learner["wins"]["by_seed"][0] == first["rows"][2]["wins"]["mean"]
    assert [random["learner"], scripted["learner"]] == ["random", "scripted"]
    assert learner["curve"] and all(
        low <= point["mean"] <= high for point in learner["curve"] for low, high in [point["mean_interval"]]
    )
    assert "plant-v1" in (tmp_path / "report.html").read_text(encoding="utf-8")
    monkeypatch.setattr(running, "code_digest", lambda _: "edited")
    assert baselines(capsys, tmp_path, *options, "--seeds", 1) == first and len(done) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tasks", "plant"], "no task 'plant'"),
        (["--tasks", "duel-v1,duel-v1"], "Name each once"),
        (["--algorithms", "sac"], "no algorithm 'sac'"),
        (["--tasks", "skirmish-v1", "--samples", "300"], "Give at least 384"),
        (["--beliefs", "psychic"], "no belief 'psychic'"),
    ],
)
def test_a_wrong_name_is_refused_before_any_work(capsys, tmp_path, options, message):
    assert main(["baselines", "-o", tmp_path / "out", *options]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_learns_the_first_task(algorithm):
    assert carry_out(Run("plant-v1", algorithm, "none", 0, 60_000, 100))["wins"] >= 0.8


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("samples", [128, 1000, 2048, 2100])
def test_a_small_budget_is_learned_from_and_kept_to(algorithm, samples, monkeypatch):
    models = []
    monkeypatch.setattr(learners, "score_task", lambda task, model, *_: models.append(model) or {})
    carry_out(Run("plant-v1", algorithm, "none", 0, samples, 1))
    assert models[0].policy.optimizer.state and samples - 32 < models[0].num_timesteps <= samples


def test_no_finished_result_is_replaced(capsys, tmp_path, monkeypatch):
    def stand_in(run):
        wins = {"wins": 1 / run.rounds, "held_out_wins": 0.0}
        return wins if run.learner in learners.YARDSTICKS else wins | {"curve": [0.5] * 20, "seconds": 1.0}

    def files():
        return {file.read_bytes() for file in tmp_path.rglob("*.*") if file.is_file()}

    monkeypatch.setattr(running, "carry_out", stand_in)
    options, before = ["--tasks", "plant-v1", "--seeds", 1, "--count"], set()
    for count, code in ((20, "first"), (30, "first"), (30, "edited")):
        monkeypatch.setattr(running, "code_digest", lambda _, code=code: code)
        assert baselines(capsys, tmp_path, *options, count)["rows"][0]["rounds"] == count
        assert before < (before := files())
    baselines(capsys, tmp_path, *options, 30)
    assert sorted(folder.name for folder in (tmp_path / "earlier").iterdir()) == ["1", "2"]


@pytest.mark.parametrize("theirs", ["report.html", "run.json"])
@pytest.mark.parametrize(
    "command",
    ["baselines", "experiment beliefs --map tiny", "belief sweep --map tiny --train a --test b"],
)
def test_the_folder_of_a_training_run_is_refused(capsys, tmp_path, command, theirs):
    (tmp_path / theirs).write_text("theirs")
    assert main([*command.split(), "-o", tmp_path]) == 1
    assert "of another command" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["theirs"]
