"""The peers' side of filters.py. It runs in their own environment, and prints seconds per step as JSON."""

import json
import sys
import time

import numpy as np
import particles
from hmmlearn.hmm import CategoricalHMM
from particles import distributions, state_space_models

STEPS = 1000
REPEATS = 5


def best_time(run):
    run()
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times) / STEPS


def hmmlearn_step(states):
    """The forward pass, in its faster (scaling) form."""
    rng = np.random.default_rng(0)
    model = CategoricalHMM(states, n_features=8, implementation="scaling")
    model.startprob_ = rng.dirichlet(np.ones(states))
    model.transmat_ = rng.dirichlet(np.ones(states), states)
    model.emissionprob_ = rng.dirichlet(np.ones(8), states)
    observations = rng.integers(8, size=(STEPS, 1))
    return best_time(lambda: model.score(observations))


class Walk(state_space_models.StateSpaceModel):
    """A random walk on the plane, seen through noise."""

    def PX0(self):
        return distributions.MvNormal(loc=np.zeros(2))

    def PX(self, t, xp):
        return distributions.MvNormal(loc=xp)

    def PY(self, t, xp, x):
        return distributions.Normal(loc=x[:, 0])


def particles_step(count):
    """A bootstrap filter that resamples at every step, as Hladky's does, and keeps no history."""
    _, data = Walk().simulate(STEPS)
    model = state_space_models.Bootstrap(ssm=Walk(), data=data)
    return best_time(lambda: particles.SMC(fk=model, N=count, ESSrmin=1.0, collect="off").run())


if __name__ == "__main__":
    print(
        json.dumps(
            {"hmmlearn": hmmlearn_step(int(sys.argv[1])), "particles": particles_step(int(sys.argv[2]))}
        )
    )
