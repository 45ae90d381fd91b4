import json

import pytest

from fogstrike.cli import main
from fogstrike.envs import TASKS
from fogstrike.training.baselines import running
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
    options = ["--tasks", "plant-v0", "--samples", 2048, "--count", 20]
    first = baselines(capsys, tmp_path, *options, "--seeds", 1)
    done = []
    monkeypatch.setattr(running, "carry_out", lambda run: done.append(run.seed) or carry_out(run))
    random, scripted, learner = baselines(capsys, tmp_path, *options, "--seeds", 2)["rows"]
    assert done == [1] and learner["wins"]["by_seed"][0] == first["rows"][2]["wins"]["mean"]
    assert [random["learner"], scripted["learner"]] == ["random", "scripted"]
    assert learner["curve"] and all(
        low <= point["mean"] <= high for point in learner["curve"] for low, high in [point["mean_interval"]]
    )
    assert "plant-v0" in (tmp_path / "report.html").read_text(encoding="utf-8")
    monkeypatch.setattr(running, "code_digest", lambda _: "edited")
    assert baselines(capsys, tmp_path, *options, "--seeds", 1) == first and len(done) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tasks", "plant"], "no task 'plant'"),
        (["--tasks", "duel-v0,duel-v0"], "Name each once"),
        (["--algorithms", "sac"], "no algorithm 'sac'"),
        (["--beliefs", "psychic"], "no belief 'psychic'"),
    ],
)
def test_a_wrong_name_is_refused_before_any_work(capsys, tmp_path, options, message):
    assert main(["baselines", "-o", tmp_path / "out", *options]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_learns_the_first_task(algorithm):
    assert carry_out(Run("plant-v0", algorithm, "none", 0, 60_000, 100))["wins"] >= 0.8
