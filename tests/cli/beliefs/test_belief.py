import csv
import json

import pytest

from fogstrike.cli import main
from fogstrike.maps import load_map
from fogstrike.predictors.wandering import wandering_rounds

MINE = """
import numpy as np

class Flat:
    def __init__(self, low=0, high=None):
        self.chosen = slice(low, high)
    def reset(self, game_map, side, opponents, rng):
        self.weights = np.zeros(game_map.n_cells)
        self.weights[self.chosen] = 1
    def update(self, view):
        pass
    def density(self):
        return self.weights
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "nothing")  # restores sys.path afterwards
    for seed, name in enumerate(("train", "test")):
        wandering_rounds(load_map("tiny"), 6, seed, steps=12).save(f"{name}.parquet")

    def run(command, status=0):
        assert main(["belief", *command.split(), "--map", "tiny"]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "--json" in command else printed.out

    return run


def test_fit_then_score(run, tmp_path):
    (tmp_path / "my_cli_belief.py").write_text(MINE)
    assert run("fit --rounds train.parquet --model hsmm -o a.belief --json")["rounds"] == 6
    models = "hsmm,a.belief,my_cli_belief:Flat,my_cli_belief:Flat(low=2,high=9),perfect"
    result = run(f"score --train train.parquet --test test.parquet --models {models} --json")
    scores = result["models"]
    assert scores["hsmm"] == scores["a.belief"] and "clock" in scores and result["source"] == "simulated"
    assert scores["my_cli_belief:Flat"]["ct"]["coverage_90"] == pytest.approx(0.9)
    assert scores["my_cli_belief:Flat(low=2,high=9)"]["t"]["nll"] > scores["my_cli_belief:Flat"]["t"]["nll"]
    assert scores["perfect"]["t"]["pae"] == 0 and scores["perfect"]["t"]["nll"] is None
    paired = result["differences"]["hsmm"]["clock"]["pae"]
    assert paired == pytest.approx(scores["hsmm"]["mean"]["pae"] - scores["clock"]["mean"]["pae"])
    assert "PAE CT" in run("score --test test.parquet --models a.belief")
    assert "wandering 0-0" in run("score --test train.parquet --models a.belief", status=1)


def test_mistakes_leave_no_output(run, tmp_path):
    assert "no model 'hmm'" in run("fit --rounds train.parquet --model hmm -o a.belief", status=1)
    assert "'sight' or 'all'" in run("fit --rounds train.parquet --senses smell -o a.belief", status=1)
    assert "has to be fitted" in run("score --test test.parquet --report a.html", status=1)
    assert "--grids" in run("sweep --train train.parquet --test test.parquet --grids big", status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["test.parquet", "train.parquet"]


@pytest.mark.slow
def test_reports(run, tmp_path):
    run("score --train train.parquet --test test.parquet --models hsmm,perfect --report a.html")
    page = (tmp_path / "a.html").read_text()
    assert "image/gif" in page and "6 simulated rounds" in page and "human" not in page
    result = run(
        "sweep --train train.parquet --test test.parquet --grids 300 --particles 9 --workers 1 --json"
    )
    with open(tmp_path / "runs/sweep/sweep.csv") as file:
        assert len(list(csv.DictReader(file))) == len(result["configurations"]) + len(result["uniform"]) == 28
    assert "clock" in (tmp_path / "runs/sweep/report.html").read_text()
