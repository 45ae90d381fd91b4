"""Measure the figures that are stale or missing, and write the README and docs/results.md from the data.

Each figure runs in a process of its own, with its log in runs/figures/. One that fails stops no other.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import baselines
import beliefs
import bots
import interfaces
import league
import papers
import realism
import scaling
import sight
import speed
from figure import FOLDER
from joblib import cpu_count
from pages import write_pages

FIGURES = {
    figure.name: figure
    for module in (sight, beliefs, bots, league, realism, speed, scaling, interfaces, papers, baselines)
    for figure in module.FIGURES
}
WORK = FOLDER.parent / "runs" / "figures"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
SHOWN_LINES = 12  # of the log of a figure that failed


def measure_apart(figure):
    """Whether the figure was measured."""
    log, start = WORK / f"{figure.name}.log", time.monotonic()
    print(f"{figure.name}: measuring, with its log in {log}", flush=True)
    code = f"from figures import FIGURES, WORK; FIGURES[{figure.name!r}].record(WORK)"
    with open(log, "wb") as output:
        status = subprocess.call(
            [sys.executable, "-c", code],
            cwd=FOLDER,
            env=os.environ | ONE_THREAD,
            stdout=output,
            stderr=output,
        )
    lines = [f"{figure.name}: {'FAILED' if status else 'saved'} after {time.monotonic() - start:.0f} s"]
    lines += log.read_text("utf-8", "replace").splitlines()[-SHOWN_LINES:] if status else []
    print("\n    ".join(lines), flush=True)
    return not status


def measure(figures):
    """Returns the names of those that failed."""
    WORK.mkdir(parents=True, exist_ok=True)
    shared, alone = ([figure for figure in figures if figure.alone == value] for value in (False, True))
    with ThreadPoolExecutor(cpu_count()) as pool:
        saved = list(pool.map(measure_apart, shared))
    saved += map(measure_apart, alone)
    return [figure.name for figure, good in zip(shared + alone, saved, strict=True) if not good]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"measure these, stale or not: {', '.join(FIGURES)}")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--all", action="store_true", help="measure every figure")
    instead.add_argument("--pages", action="store_true", help="measure nothing, and only write the pages")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in FIGURES]:
        parser.error(f"there is no figure {unknown[0]!r}; choose from {', '.join(FIGURES)}")
    if options.names and (options.all or options.pages):
        parser.error("give names, --all or --pages, and not two of them")
    stale = {name: why for name, figure in FIGURES.items() if (why := figure.why_stale())}
    for name, why in stale.items():
        print(f"{name}: stale, because {why}")
    chosen = options.names or (FIGURES if options.all else [] if options.pages else stale)
    failed = measure([FIGURES[name] for name in dict.fromkeys(chosen)])
    write_pages(FIGURES.values())
    print(f"Wrote the pages. {'These failed: ' + ', '.join(failed) + '.' if failed else ''}".strip())
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
