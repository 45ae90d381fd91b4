"""The examples run, and those that claim to learn or win do."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        path = str(EXAMPLES / f"{name}.py")
        monkeypatch.setattr(sys, "argv", [path, *map(str, arguments)])
        runpy.run_path(path, run_name="__main__")
        return capsys.readouterr().out

    return run


def test_pettingzoo(run):
    out = run("pettingzoo_loop")
    assert "won by" in out and len(re.findall(r"ct_\d ends", out)) == 5


def test_gymnasium(run):
    assert int(re.search(r"ct_2 .*\n.* goal (\d+) times", run("gymnasium_loop"))[1]) >= 8


def test_a_users_bot(run):
    assert int(re.search(r"won (\d+) of 20", run("own_bot"))[1]) >= 15


def test_retakes(run):
    (weak, tries), (strong, more_tries) = np.array(re.findall(r"retakes (\d+) of (\d+)", run("retakes")), int)
    assert weak / tries < strong / more_tries


def shares_won(out):
    """Before training and after it."""
    return [int(won) / int(of) for won, of in re.findall(r"(?:before|after): won (\d+) of (\d+)", out)]


@pytest.mark.parametrize(
    ("name", "samples"),
    [
        ("maskable", 10_000),
        pytest.param("ppo", 15_000, marks=pytest.mark.slow),
        pytest.param("recurrent", 12_000, marks=pytest.mark.slow),
        pytest.param("cnn", 12_000, marks=pytest.mark.slow),
    ],
)
def test_stable_baselines_learns(run, name, samples):
    out = run("sb3_training", name, samples)
    before, after = shares_won(out)
    assert before < 0.45 and after > 0.7
    assert name == "cnn" or int(re.search(r"as a bot: won (\d+)%", out)[1]) > 70


@pytest.mark.slow
def test_mappo_learns(run):
    before, after = shares_won(run("mappo", 80))
    assert before < 0.25 and after > 0.45


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
@pytest.mark.parametrize(("name", "iterations"), [("mappo", 10), ("qmix", 16)])
def test_torchrl_learns(run, name, iterations):
    pytest.importorskip("torchrl")
    before, after = shares_won(run("torchrl_training", name, iterations))
    assert before < 0.55 and after > 0.7


@pytest.mark.slow
def test_a_clone_plays_better_than_chance(run):
    out = run("cloning")
    random, clone = map(int, re.findall(r"wins (\d+) of 200", out))
    assert int(re.search(r"predicts (\d+)%", out)[1]) > 50 and clone > random + 10
    assert len((EXAMPLES / "cloning.py").read_text(encoding="utf-8").splitlines()) < 60
