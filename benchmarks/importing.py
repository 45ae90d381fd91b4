"""Time and peak memory of `fogstrike import`, for a folder of match archives and for ten times as many.

    python benchmarks/importing.py "$FOGSTRIKE_DATA/dust2/train"

A repeated match counts once, so each copy is moved sideways and given other players. The peer is
Python's json module parsing the same archives. `--table` does the same with one CSV file of all the
matches. Each import runs in a process of its own; memory is read from Linux's /proc.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import msgspec
import polars as pl

from fogstrike.rounds import read_rounds

COPIES = 10
MB = 1 << 20
IMPORT = """
import sys
from fogstrike.cli import main
status = main(["import", sys.argv[1], "-o", sys.argv[2], "--json"])
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
sys.exit(status)
"""


def copy_archive(source: Path, folder: Path) -> None:
    with zipfile.ZipFile(source) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    replay, manifest = (msgspec.json.decode(files[name]) for name in ("replay.json", "manifest.json"))
    for copy in range(COPIES):
        manifest["demo"]["hash"] = f"{copy}{manifest['demo']['hash']}"
        for one in replay["rounds"]:
            one["players"][0]["x"] = [x + 1 for x in one["players"][0]["x"]]
        files |= {"replay.json": msgspec.json.encode(replay), "manifest.json": msgspec.json.encode(manifest)}
        with zipfile.ZipFile(
            folder / f"{copy}-{source.name}", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as out:
            for name, data in files.items():
                out.writestr(name, data.replace(b'"765611', b'"7657%02d' % copy))


def write_table(frame: pl.DataFrame, copies: int, path: Path) -> Path:
    with open(path, "wb") as file:
        for copy in range(copies):
            moved = frame.with_columns(
                match=pl.col("match").rank("dense") + 1000 * copy, x=pl.col("x") + copy
            )
            moved.write_csv(file, include_header=copy == 0)
    return path


def measure(logs: Path, out: Path) -> dict[str, float]:
    """One whole command, from the start of Python to the stored file."""
    start, before = time.perf_counter(), os.times()
    run = subprocess.run(
        [sys.executable, "-c", IMPORT, logs, out], capture_output=True, text=True, check=True
    )
    wall, after = time.perf_counter() - start, os.times()
    report, peak_kb = run.stdout.splitlines()
    return {
        "rounds": json.loads(report)["rounds"],
        "wall s": wall,
        "CPU s": sum(after[2:4]) - sum(before[2:4]),
        "peak MB": int(peak_kb) / 1024,
        "arrays MB": sum(one.nbytes for one in read_rounds(out)) / MB,
    }


def parse_with_json(archives: list[Path]) -> float:
    start = time.process_time()
    for path in archives:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                json.loads(archive.read(name))
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a folder of cs2-demo-format 2.0 archives")
    parser.add_argument("--table", action="store_true", help="import one CSV file, at 2 frames a second")
    arguments = parser.parse_args()
    archives = sorted(arguments.folder.glob("*.zip"))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if arguments.table:
            rounds = read_rounds([one.resample(0.5) for one in read_rounds(archives)])
            frame = rounds.to_frame().drop("valid", "human", "map")
            few, many = (write_table(frame, copies, scratch / f"{copies}.csv") for copies in (1, COPIES))
        else:
            few, many = arguments.folder, scratch
            for archive in archives:
                copy_archive(archive, scratch)
        one, ten = measure(few, scratch / ".one"), measure(many, scratch / ".ten")
    for label, figures in (("as given", one), ("ten times", ten)):
        print(f"{label:10}", ", ".join(f"{value:.4g} {unit}" for unit, value in figures.items()))
    growth = (ten["peak MB"] - one["peak MB"]) / (ten["arrays MB"] - one["arrays MB"])
    print(f"ten times the matches take {ten['CPU s'] / one['CPU s']:.1f} times the CPU time")
    constant = one["peak MB"] - growth * one["arrays MB"]
    print(f"peak memory is {growth:.2f} times the arrays plus {constant:.0f} MB")
    if not arguments.table:
        ratio = one["CPU s"] / parse_with_json(archives)
        print(f"the import takes {ratio:.2f} times the CPU time of json.loads")


if __name__ == "__main__":
    main()
