import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba import TypingError

from fogstrike._base.compiled import kernel, pinned
from fogstrike._base.lowering import KernelCompiler

CALLER = """
from fogstrike._base.compiled import kernel
from callee import scaled

@kernel
def total(x):
    return scaled(x) + 1

print(total(10), sum(total.stats.cache_hits.values()))
"""
CALLEE = """
import numpy as np
from fogstrike._base.compiled import {decorator}

TABLE = np.array([{entry}])

@{decorator}
def scaled(x):
    return x * TABLE[0] + {constant}
"""


@pytest.mark.parametrize(
    "decorator", ["part", *(pytest.param(name, marks=pytest.mark.slow) for name in ("inline", "large_part"))]
)
def test_an_edit_in_another_file_never_runs_a_stale_kernel(tmp_path, decorator):
    (tmp_path / "caller.py").write_text(CALLER)

    def run(entry, constant):
        (tmp_path / "callee.py").write_text(
            CALLEE.format(decorator=decorator, entry=entry, constant=constant)
        )
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.check_output(
            [sys.executable, "caller.py"], cwd=tmp_path, env=environment, text=True
        )

    assert run(2, 0).split() == ["21", "0"]
    assert run(2, 0).split() == ["21", "1"]
    assert run(3, 0).split() == ["31", "0"]
    assert run(3, 5).split() == ["36", "0"]


@pinned
def _last(array):
    return array[len(array) - 1]


def test_a_pinned_kernel_tells_types_and_layouts_apart():
    assert _last(np.arange(6)) == 5
    assert _last(np.arange(6)[::2]) == 4
    assert _last(np.arange(6) / 2) == 2.5


@pytest.mark.slow
def test_an_index_that_a_kill_left_empty_is_written_anew(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(decorator="part", entry=2, constant=0))

    def run():
        return subprocess.check_output([sys.executable, "caller.py"], cwd=tmp_path, text=True).split()

    run()
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert [run(), run()] == [["21", "0"], ["21", "1"]]


@pytest.mark.slow
def test_code_that_outlived_its_index_never_runs(tmp_path):
    """numba writes the index first, so a kill can leave a new index that names the old code."""
    (tmp_path / "caller.py").write_text(CALLER)

    def run(entry):
        (tmp_path / "callee.py").write_text(CALLEE.format(decorator="part", entry=entry, constant=0))
        return subprocess.check_output([sys.executable, "-B", "caller.py"], cwd=tmp_path, text=True).split()

    run(2)
    (code,) = tmp_path.rglob("*.nbc")
    old = code.read_bytes()
    run(3)
    code.write_bytes(old)
    assert run(3) == ["31", "0"]


INTRINSIC = """
from numba.extending import intrinsic

@intrinsic
def scaled(_, x):
    return x(x), lambda context, builder, signature, arguments: builder.{operation}(*arguments * 2)
"""


@pytest.mark.slow
def test_an_edit_in_an_intrinsic_never_runs_a_stale_kernel(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    for operation, expected in (("add", "21"), ("mul", "101")):
        (tmp_path / "callee.py").write_text(INTRINSIC.format(operation=operation))
        printed = subprocess.check_output([sys.executable, "-B", "caller.py"], cwd=tmp_path, text=True)
        assert printed.split() == [expected, "0"]


def test_a_kernel_is_compiled_without_reference_counts():
    with pytest.raises((RuntimeError, TypingError), match="NRT"):
        kernel(lambda size: np.zeros(size).sum())(3)


FIRST_CALL = """
def precompile():
    scaled(1)
"""


@pytest.mark.slow
def test_a_kernel_that_is_precompiled_aside_is_then_found_in_the_cache(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE.format(decorator="kernel", entry=2, constant=0) + FIRST_CALL)
    code = (
        "import glob, time, joblib, callee; from fogstrike._base.compiled import compile_ahead\n"
        "joblib.cpu_count = lambda: 2; compile_ahead(callee.scaled, callee.precompile)\n"
        "while not glob.glob('**/*.nbi*', recursive=True): time.sleep(0.05)\n"
        "print(callee.scaled(10), sum(callee.scaled.stats.cache_hits.values()))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-B", "-c", code], cwd=tmp_path, text=True, timeout=120
    )
    assert printed.split() == ["20", "1"]


def run_script(folder, source, typed="", **settings):
    (folder / "script.py").write_text(source)
    ours = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-B", "script.py"]
    return subprocess.check_output(command, cwd=folder, env=ours | settings, input=typed, text=True)


PAST_THE_END = """
import numpy as np
from fogstrike._base.compiled import f32, part, pinned
from fogstrike._base.intrinsics import accessors, wordwise

load, store, splat = accessors(4)
positive = wordwise(lambda dx, dy, dz, limit: dx > limit)

@part
def element(array, index):
    return array[0, index]

@pinned
def touch(array, way, past):
    if way == 0:
        array[0, 63 + past] = 1
    elif way == 1:
        array[0, 0] = element(array, 63 + past)
    elif way == 2:
        store(array, 0, load(array, 47 + past))
    elif way == 3:
        store(array, 47 + past, splat(1))
    else:
        array[0, 0] = positive(array, past, (f32(0), f32(0), f32(0)), (f32(0),))

array = np.zeros((4, 64), np.float32)[:3]  # the spare row makes an unchecked access harmless
for way in range(5):
    touch(array, way, 0)
    try:
        touch(array, way, 1)
    except IndexError:
        print(way)
print("cached", sum(touch.dispatcher.stats.cache_hits.values()))
"""


@pytest.mark.slow
def test_bounds_checks_reach_parts_and_vectors_and_have_a_cache_of_their_own(tmp_path):
    for cached in "01":
        assert run_script(tmp_path, PAST_THE_END).split() == ["cached", cached]
        assert run_script(tmp_path, PAST_THE_END, NUMBA_BOUNDSCHECK="1").split() == [
            *"01234",
            "cached",
            cached,
        ]


BREAKPOINT = """
import numpy as np
from fogstrike._base.compiled import part, pinned

@part
def hurt(player):
    breakpoint()
    player.health -= player.armour * player.armour // 1000

@pinned
def step(players):
    hurt(players[0])

players = np.array([(100, 100)], [("health", "f4"), ("armour", "i1")])
step(players)
print("left", players["health"][0])
"""


def test_a_debugger_stops_inside_a_kernel_whose_small_integers_do_not_overflow(tmp_path):
    printed = run_script(tmp_path, BREAKPOINT, "p player\nc\n", NUMBA_DISABLE_JIT="1", PYTHONBREAKPOINT="")
    assert "Record(health=100.0, armour=100)" in printed and "left 90.0" in printed


def _long_sum(values):
    """Too long for LLVM to inline twice."""
    return np.sum(values[::2]) + np.var(values) + np.std(values[1:]) + np.prod(values) + np.mean(values[::3])


def test_a_kernel_keeps_its_copies_of_other_kernels_to_itself():
    """Each copy is optimised apart. Under one name, the first to be loaded would decide how all round."""
    callee = numba.njit(pipeline_class=KernelCompiler)(_long_sum)
    caller = numba.njit(pipeline_class=KernelCompiler)(lambda a, b: callee(a) * callee(b))
    assert caller(np.ones(3), np.ones(3)) == pytest.approx(_long_sum(np.ones(3)) ** 2)
    definitions = [
        line for line in caller.inspect_llvm(caller.signatures[0]).splitlines() if "define" in line
    ]
    assert [line.split()[1] for line in definitions if "_long_sum" in line] == ["internal"]
