import json

import pytest
from scipy import stats

from fogstrike.cli import main
from fogstrike.evaluation.intervals import over_seeds
from fogstrike.training.experiments import running as experiments


@pytest.fixture
def arguments(played, small, tmp_path):
    played.save(tmp_path / "rounds.parquet")
    (tmp_path / "small.json").write_text(json.dumps(small | {"updates": 1}))
    inputs = ["--map", "tiny", "--rounds", tmp_path / "rounds.parquet", "--settings", tmp_path / "small.json"]
    return [*inputs, "--count", 4, "--workers", 1, "--out", tmp_path / "out", "--json"]


def test_an_interval_covers_the_seeds_and_the_rounds():
    apart = [0.5, 0.56, 0.62]
    expected = stats.ttest_1samp(apart, 0.5).confidence_interval()
    assert over_seeds(apart, 1000)["mean_interval"] == pytest.approx(expected)
    expected = stats.binomtest(1800, 3000).proportion_ci(method="wilson")
    assert over_seeds([0.6] * 3, 1000)["mean_interval"] == pytest.approx(expected)


@pytest.mark.slow
def test_the_belief_experiment_does_no_work_twice(arguments, tmp_path, capsys, monkeypatch):
    command = ["experiment", "beliefs", "--beliefs", "none,cheating-oracle", "--seeds", 2, *arguments]
    command += ["--against", "rusher"]
    assert main(command) == 0
    record = json.loads(capsys.readouterr().out)
    rates = record["win_rates"]
    assert {name: list(row) for name, row in rates.items()} == {
        "none": ["scripted", "rusher"],
        "cheating-oracle": ["scripted", "rusher", "none"],
    }
    assert record["unmet"] == ["rusher"]
    assert len(rates["cheating-oracle"]["none"]["by_seed"]) == 2
    assert "cheating-oracle" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")

    (tmp_path / "out" / "none-1" / "bot").unlink()
    train, trained = experiments._train, []
    monkeypatch.setattr(
        experiments, "_train", lambda run, belief: (trained.append(run.folder.name), train(run, belief))
    )
    monkeypatch.setattr(experiments, "win_rates", None)
    assert main(command) == 0
    assert trained == ["none-1"] and json.loads(capsys.readouterr().out) == record


@pytest.mark.slow
def test_the_likeness_curve(arguments, tmp_path, capsys):
    assert main(["experiment", "likeness", "--weights", "0,0.5", "--belief", "none", *arguments]) == 0
    assert [point["likeness"] for point in json.loads(capsys.readouterr().out)["points"]] == [0, 0.5]
    assert "Detector AUC" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("beliefs --beliefs none,none", "Name each once"),
        ("beliefs --beliefs none,crystal", "no belief 'crystal'"),
        ("beliefs --beliefs mine.py:Mine", "cannot store the belief"),
        ("beliefs --against nobody", "no bot or file named 'nobody'"),
        ("likeness --weights much", "Cannot read the weights"),
        ("likeness --weights -1", "likeness is -1"),
    ],
)
def test_bad_input_leaves_nothing(arguments, tmp_path, capsys, command, message):
    assert main(["experiment", *command.split(), *arguments]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()
