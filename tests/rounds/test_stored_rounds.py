import errno
import os
import signal
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from fogstrike._base.errors import InputError
from fogstrike.rounds import Round, Rounds, read_rounds

FIXTURE = Path(__file__).parents[1] / "fixtures" / "rounds-1.parquet"
posix = pytest.mark.skipif(os.name != "posix", reason="uses signals and resource limits")


@pytest.fixture
def rounds(match, tmp_path):
    return read_rounds(match.write_archive(tmp_path / "m.zip"), field_of_view=100)


def test_every_field_survives(rounds, tmp_path):
    rounds += [replace(rounds[0], events=None, labels=(), place=None, match="bare")]
    rounds.save(tmp_path / "r")
    for before, after in zip(rounds, read_rounds(tmp_path / "r"), strict=True):
        for field in fields(Round):
            old, new = getattr(before, field.name), getattr(after, field.name)
            assert (
                np.array_equal(old, new) and old.dtype == new.dtype
                if isinstance(old, np.ndarray)
                else old == new
            )


def test_the_file_of_version_1_opens_whole():
    rounds = read_rounds(FIXTURE)
    assert (len(rounds), rounds.source, rounds[0].map_name) == (2, "simulated", "tiny")
    assert [(one.fingerprint[:8], len(one.events), one.winner) for one in rounds] == [
        ("4925b55d", 59, 0),
        ("eb18f87f", 71, 0),
    ]


def test_the_file_of_version_2_opens_with_its_rules_and_decisions(tmp_path):
    (one,) = read_rounds(FIXTURE.with_name("rounds-2.parquet"))
    assert (one.extra["rules"]["t_players"], one.clock_start, one.extra["fuse_burnt"]) == (2, 0.0, 6.0)
    assert one.decisions["action"][:-1].sum(axis=(0, 1)).tolist() == [460, 252, 782, 0, 56, 0, 0]
    Rounds([*read_rounds(FIXTURE), one]).save(tmp_path / "mixed")
    first, _, last = read_rounds(tmp_path / "mixed")
    assert first.decisions is None and np.array_equal(last.decisions, one.decisions)


def test_a_newer_version_is_refused_by_name(rounds, tmp_path):
    rounds.save(tmp_path / "r")
    table = pq.read_table(tmp_path / "r")
    pq.write_table(table.replace_schema_metadata({**table.schema.metadata, b"version": b"4"}), tmp_path / "r")
    with pytest.raises(InputError, match="version 4, newer"):
        read_rounds(tmp_path / "r")


def test_an_index_out_of_range_is_refused(rounds, tmp_path):
    events = rounds[0].events.copy()
    events["actor"] = 10
    Rounds([replace(rounds[0], events=events)]).save(tmp_path / "r")
    with pytest.raises(InputError, match="damaged"):
        read_rounds(tmp_path / "r")


def overwrite_in_child(path, preparation):
    code = f"from fogstrike.rounds import *\nrounds = read_rounds({str(path)!r})\n{preparation}\n"
    code += (
        f"try: (rounds + rounds).save({str(path)!r})\nexcept OSError as error: raise SystemExit(error.errno)"
    )
    return subprocess.run([sys.executable, "-c", code], check=False).returncode


@posix
@pytest.mark.slow
def test_a_full_disk_or_a_kill_leaves_the_old_file_whole(rounds, tmp_path):
    path = tmp_path / "out" / "r"
    rounds.save(path)
    before = path.read_bytes()
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    assert overwrite_in_child(path, full) == errno.EFBIG
    assert list(path.parent.iterdir()) == [path]
    kill = "import os, pyarrow.parquet as pq; pq.ParquetWriter.close = lambda _: os.kill(os.getpid(), 9)"
    assert overwrite_in_child(path, kill) == -signal.SIGKILL
    assert path.read_bytes() == before
    assert len(read_rounds(path.parent)) == 2
