"""Fuzzing, and the limits under a cap on memory. Any outcome but sound rounds or `InputError` fails."""

import gzip
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fogstrike._base.errors import InputError
from fogstrike.rounds import read_rounds

pytestmark = pytest.mark.filterwarnings("ignore::fogstrike.rounds.reading.LogWarning")
ODD_VALUES = [None, "", "x", -1, 0, 0.5, 10**9, 10**30, -1e300, True, [], {}, [[]], [None]]
ODD_TEXT = [b"", b",", b";", b'"', b"\n", b"-", b"1e999", b"9" * 30, b"nan", b"\xff", b"#", b"!", b"*", b"0"]


@pytest.fixture(scope="module")
def samples(make_match, tmp_path_factory):
    folder, match = tmp_path_factory.mktemp("samples"), make_match(numbers=(1,))
    rounds = read_rounds(match.write_archive(folder / "archive"))
    rounds.save(folder / "stored")
    match.write_esta(folder / "esta.xz")
    match.table()[:60].write_csv(folder / "table")
    rounds.to_frame(detail=True)[:30].write_csv(folder / "detailed")
    rounds.to_frame().write_parquet(folder / "parquet")
    rounds.events_frame().write_csv(folder / "events")
    (folder / "csviz").write_text(match.csviz(), encoding="utf-8")
    return folder


def check_sound_or_refused(path, source=None, **options):
    try:
        rounds = read_rounds(source or path, **options)
    except InputError as error:
        assert path.name in str(error) and len(str(error)) < 700
        return
    # Storage checks every index and number.
    rounds.save(path.with_name("again"))
    assert len(read_rounds(path.with_name("again")).to_frame()) == sum(one.alive.size for one in rounds)
    assert all(np.all(np.diff(one.time) > 0) for one in rounds)


@pytest.mark.parametrize(
    "name", ["archive", "stored", "esta.xz", "table", "detailed", "parquet", "events", "csviz"]
)
@given(random=st.randoms(use_true_random=True))
def test_damaged_bytes(samples, name, random):
    data = bytearray((samples / name).read_bytes())
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(data) + 1)
        if name in ("archive", "stored", "parquet"):
            data[at : at + 1] = random.randbytes(1)
        else:
            data[at : at + random.choice([0, 1, 3, 40, len(data)])] = random.choice(ODD_TEXT)
    path = samples / "fuzzed"
    path.write_bytes(data)
    if name == "events":
        check_sound_or_refused(path, samples / "parquet", events=path)
    else:
        check_sound_or_refused(path)


@pytest.mark.parametrize("kind", [2, 3, "esta"])
@given(random=st.randoms(use_true_random=True))
def test_odd_json_values(make_match, samples, kind, random):
    match = make_match(numbers=(1,))
    root = node = match.esta() if kind == "esta" else match.archive_files(kind)
    while True:
        key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not node[key] or not isinstance(node[key], dict | list) or random.random() < 0.1:
            break
        node = node[key]
    node[key] = random.choice(ODD_VALUES)
    if random.random() < 0.2:
        del node[key]
    write = match.write_esta if kind == "esta" else match.write_archive
    check_sound_or_refused(write(samples / "odd", root))


CAPPED = """
import json, resource, sys
import fogstrike.rounds.tables.reader
from fogstrike._base.errors import InputError
from fogstrike.rounds import read_rounds
read_rounds(sys.argv[1]).to_frame()
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20),) * 2)
for path in sys.argv[2:]:
    try:
        print("read", read_rounds(path))
    except InputError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_the_limits_refuse_under_a_cap_on_memory(match, samples, tmp_path):
    header = "round,time,player,side,x,y\n"
    texts = {
        "players": header + "".join(f"1,0,p{i},t,0,0\n" for i in range(300)),
        "long": header + "1,0,a,t,0,0\n1,1e9,a,t,0,0\n",
        "sparse": header + "".join(f"1,{i / 20},p{i % 250},t,0,0\n" for i in range(100_000)),
        "gap": header + "".join(f"1,{time},a,t,0,0\n" for time in (0, 1e-7, 2e-7, 3e-7, 9, 9 + 1e-7)),
        "far": header + "1,0,a,t,1e9,0\n",
        "wide": header[:-1] + ",c" * 2000 + "\n",
        "line": "a" * 2**20,
        "nested": '{"a":' + "[" * 10**6,
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    files = match.archive_files()
    files["replay"]["rounds"][0]["frameCount"] = 10**12
    match.write_archive(tmp_path / "frames", files)
    with zipfile.ZipFile(tmp_path / "zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("manifest.json", json.dumps(files["manifest"]))
        with archive.open("match.json", "w") as member:
            for _ in range(450):
                member.write(b" " * 2**20)
    (tmp_path / "gz").write_bytes(gzip.compress(b" " * 2**20) * 5000)
    expected = dict.fromkeys([*texts, "frames", "zip"], "limit") | {"nested": "nested", "gz": "over and over"}
    arguments = [sys.executable, "-c", CAPPED, samples / "table", *(tmp_path / name for name in expected)]
    lines = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.splitlines()
    for line, (name, word) in zip(lines, expected.items(), strict=True):
        assert line.startswith(f"{tmp_path / name}: ") and word in line.split(": ", 1)[1]


def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("fogstrike.rounds.importing.formats.MAX_UNPACKED_BYTES", 2 << 20)
    (tmp_path / "m.gz").write_bytes(gzip.compress(b"[1]," * 2**18) * 5000)
    with pytest.raises(InputError, match="limit of 2 MB"):
        read_rounds(tmp_path / "m.gz")
