"""The share of an env's step that each part of `tactical` takes, and the limit that memory sets its filter.

python benchmarks/tactical_parts.py --map dust2.map --rounds ROUNDS

It compiles a copy of the kernel that reads the processor's cycle counter round each call. Use an idle x86.
"""

import argparse
import inspect
import re
import time
import timeit

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from speed import GAMES, STEPS, random_actions

from fogstrike._base.compiled import _FAST_MATH
from fogstrike._base.lowering import KernelCompiler
from fogstrike.envs import defuse_v0
from fogstrike.maps import load_map
from fogstrike.predictors import fit_predictor
from fogstrike.predictors.tactical import belief, step
from fogstrike.rounds import read_rounds

PARTS = {
    "The chain": ["advance"],
    "Sight and silence": ["note_earshot", "weigh_unseen", "condition", "sum_zones"],
    "Sightings, deaths and sounds": ["_take_finds", "_take_signs"],
    "Cues": ["_note_view", "_note_seen", "_note_belief", "leave_traces", "weigh_traces", "_tilt_zones"],
}


@intrinsic
def cycles(_):
    def generate(context, builder, signature, arguments):
        kind = ir.FunctionType(ir.IntType(64), [])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.readcyclecounter"), [])

    return numba.int64(), generate


def counting_kernel():
    source = inspect.getsource(step.update_games).partition("\n")[2].replace(") -> None:", "spent):", 1)
    for index, names in enumerate(PARTS.values()):
        call = rf"^( +)((?:\w+\.)?(?:{'|'.join(names)})\(.*\))$"
        source = re.sub(call, rf"\1at = cycles(); \2; spent[{index}] += cycles() - at", source, flags=re.M)
    exec(source, scope := vars(step) | {"cycles": cycles})
    options = {"fastmath": _FAST_MATH, "error_model": "numpy", "pipeline_class": KernelCompiler}
    return numba.njit(_nrt=False, **options)(scope["update_games"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", required=True)
    parser.add_argument("--rounds", required=True)
    options = parser.parse_args()
    game_map = load_map(options.map)
    env = defuse_v0.batch_env(
        GAMES, game_map, fit_predictor("tactical", game_map, read_rounds(options.rounds), "all")
    )
    kernel, now, spent = counting_kernel(), numba.njit(lambda: cycles()), np.zeros(len(PARTS), np.int64)
    belief.update_games = lambda *arguments: kernel(*arguments, spent)
    for actions in [random_actions(env)] * 2:
        env.reset(seed=0)
        spent[:], first, start = 0, now(), time.perf_counter()
        for chosen in actions:
            env.step(chosen)
        shares, seconds = spent / (now() - first), (time.perf_counter() - start) / STEPS
    for name, share in [*zip(PARTS, shares, strict=True), ("The rest of the env", 1 - shares.sum())]:
        print(f"{name}: {share:.0%}")
    masses = [side.belief.filters.mass for side in env.shards[0].beliefs_by_side]
    least = timeit.timeit(lambda: [np.negative(mass, out=mass) for mass in masses], number=200) / 200
    print(
        f"The filter takes {shares[:3].sum() * seconds / least:.1f} times as long as one pass over its",
        end=" ",
    )
    print(f"{sum(mass.nbytes for mass in masses) / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
