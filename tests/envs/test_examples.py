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


@pytest.mark.parametrize(
    "name", ["ppo", "maskable", *(pytest.param(n, marks=pytest.mark.slow) for n in ("recurrent", "cnn"))]
)
def test_stable_baselines(run, name):
    assert re.match(rf"{name}: (won \d+ of 20|the mean return is -?\d)", run("sb3_training", name, 1000))


def test_mappo_runs(run):
    assert len(run("mappo", 2).splitlines()) == 2


@pytest.mark.slow
def test_mappo_learns(run):
    rewards = np.array(re.findall(r"step (\S+)", run("mappo", 64)), float)
    assert rewards[-8:].mean() > max(2 * rewards[:8].mean(), 0.05)
