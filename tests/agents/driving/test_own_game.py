"""The worked example, from logs to play."""

import re
import runpy
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "own_game"


@pytest.mark.slow
def test_the_trained_bot_plants_and_beats_the_games_own(tmp_path, monkeypatch, capsys):
    assert (
        "import fogstrike" not in (text := (EXAMPLE / "game.py").read_text()) and "from fogstrike" not in text
    )
    monkeypatch.syspath_prepend(EXAMPLE)
    runpy.run_path(str(EXAMPLE / "pipeline.py"))["main"](tmp_path, 40, 20)
    plants, *wins = map(
        int, re.search(r"planted (\d+) .* won (\d+) .* and (\d+)", capsys.readouterr().out).groups()
    )
    assert plants >= 18 and sum(wins) > 20
