"""A command that is killed leaves no process and no half-written file."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

WRITER = """
import sys, time
from fogstrike._base.files import atomic_path
from fogstrike.cli import main
from fogstrike.games.course import levels

def slow(*_):
    with atomic_path("level.txt"):
        print(flush=True)
        time.sleep(60)

levels.level_drawing = slow
sys.exit(main(["course", "level", "1"]))
"""
POOL = """
import os, time
from fogstrike._base.jobs import run_jobs

for _ in run_jobs(time.sleep, [(0,), (60,), (60,)], workers=2):
    print(flush=True)
"""
HELPER = """
import time
from fogstrike.training.job import _helper

with _helper(2) as start:
    start(time.sleep, 0)()
    print(flush=True)
    start(time.sleep, 60)()
"""


def started(script, folder):
    process = subprocess.Popen([sys.executable, "-c", script], cwd=folder, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"\n"
    return process


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
def test_kill_stops_a_command_as_ctrl_c_does(tmp_path):
    with started(WRITER, tmp_path) as process:
        assert list(tmp_path.iterdir())
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("script", [POOL, HELPER], ids=["pool", "helper"])
@pytest.mark.slow
def test_helpers_end_with_a_command_that_is_killed_outright(tmp_path, script):
    with started(script, tmp_path) as process:
        helpers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert helpers

    def running(one):
        try:
            return one.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(100):
        psutil.wait_procs(helpers, 0.2)
        if not any(map(running, helpers)):
            break
    assert not any(map(running, helpers))
