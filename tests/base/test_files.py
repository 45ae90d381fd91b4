import io
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from fogstrike._base.archives import load_arrays, save_arrays
from fogstrike._base.errors import InputError
from fogstrike._base.files import atomic_path
from fogstrike._base.streams import game_seeds, sealed, streams, uniform


@pytest.fixture
def stored(tmp_path):
    save_arrays(tmp_path / "a.bot", "bot", 1, {"name": "é"}, {"weights": np.arange(5000.0)})
    return tmp_path / "a.bot"


def test_arrays_come_back_whole_and_the_bytes_repeat(stored, tmp_path):
    header, arrays = load_arrays(stored, "bot", 1)
    assert header["name"] == "é"
    assert np.array_equal(arrays["weights"], np.arange(5000.0))
    save_arrays(tmp_path / "again", "bot", 1, {"name": "é"}, arrays)
    assert (tmp_path / "again").read_bytes() == stored.read_bytes()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:-40], "cut short"),
        (lambda data: b"a,b", "not a fogstrike"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(stored, damage, cause):
    stored.write_bytes(damage(stored.read_bytes()))
    with pytest.raises(InputError, match=f"a.bot.*{cause}"):
        load_arrays(stored, "bot", 1)


def test_other_kinds_and_newer_versions_are_refused_by_name(stored):
    with pytest.raises(InputError, match="is a fogstrike bot, not a map"):
        load_arrays(stored, "map", 1)
    with pytest.raises(InputError, match="version 1, newer"):
        load_arrays(stored, "bot", 0)


def test_an_array_that_claims_a_huge_shape_is_not_allocated(stored):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": "<f8", "fortran_order": False, "shape": (10**13,)})
    with zipfile.ZipFile(stored, "a") as archive:
        archive.writestr("huge.npy", claim.getvalue())
    with pytest.raises(InputError, match="shorter than its shape"):
        load_arrays(stored, "bot", 1)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(stored):
    before = stored.read_bytes()
    with pytest.raises(OSError, match="a.bot"), atomic_path(stored) as temporary:
        temporary.write_bytes(b"half")
        raise OSError(28, "No space left on device")
    assert stored.read_bytes() == before
    assert list(stored.parent.iterdir()) == [stored]


def test_the_generator_is_splitmix64():
    # The first output of the reference implementation, from state 0.
    assert uniform(np.zeros(1, np.uint64), 0) == (0xE220A8397B1DCDAF >> 11) / 2**53


def test_neighbouring_seeds_games_and_purposes_share_no_stream():
    states = [streams(game_seeds(seed, 50), purpose) for seed in range(20) for purpose in range(3)]
    assert len(np.unique(states)) == 50 * 20 * 3


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
def test_a_replaced_file_stays_private_and_its_link_stays_a_link(stored, tmp_path):
    stored.chmod(0o600)
    (tmp_path / "link").symlink_to(stored)
    with atomic_path(tmp_path / "link") as temporary:
        temporary.write_bytes(b"new")
        assert temporary.stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "link").is_symlink() and stored.read_bytes() == b"new"
    assert stored.stat().st_mode & 0o777 == 0o600


def test_a_new_file_has_the_usual_permissions(stored, tmp_path):
    (tmp_path / "plain").touch()
    assert stored.stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not an ordinary file"):
        save_arrays(tmp_path / "pipe", "bot", 1, {}, {})


def test_the_next_write_removes_what_a_killed_writer_left_but_not_a_live_ones(stored):
    script = """
import sys
from fogstrike._base.files import atomic_path
with atomic_path(sys.argv[1]):
    print(flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, stored], **pipes) as writer:
        writer.stdout.readline()
        save_arrays(stored, "bot", 1, {}, {})
        assert len(list(stored.parent.iterdir())) == 2
        writer.kill()
    save_arrays(stored, "bot", 1, {}, {})
    assert list(stored.parent.iterdir()) == [stored]


def test_a_sealed_seed_repeats_and_does_not_name_its_parent():
    first, second = sealed(game_seeds(7, 2), 4)
    assert first.entropy == sealed(game_seeds(7, 1), 4)[0].entropy
    assert len({7, first.entropy, second.entropy, sealed(game_seeds(7, 1), 5)[0].entropy}) == 4
    assert first.spawn_key == ()
