import sys
import time

from fogstrike._base import progress
from fogstrike._base.progress import WAITING, busy


def test_a_long_silence_is_broken_by_the_innermost_activity_unless_that_is_waiting(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LONGEST_SILENCE", 0.01)
    with busy("Working"):
        with busy(WAITING):
            capsys.readouterr()
            time.sleep(0.3)
            assert not capsys.readouterr().err
        with busy("Compiling"):
            assert any(time.sleep(0.1) or "Compiling (" in capsys.readouterr().err for _ in range(100))


def test_work_goes_on_without_standard_error(monkeypatch, tmp_path):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    with open(tmp_path / "log", "w") as closed:
        pass
    for stream in (None, closed):
        monkeypatch.setattr(sys, "stderr", stream)
        assert list(progress.progress(range(3), "Counting")) == [0, 1, 2]
