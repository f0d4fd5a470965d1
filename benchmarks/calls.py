"""The first and the second call of each of the engine's algorithms, on `examples/sir.py`.

    taskset -c 0 python -m benchmarks.calls [--keep] [CALL ...]

With `--keep`, compiled code is kept on disk, so that a second run shows what is compiled again.
"""

import sys
import time
from collections import Counter

import jax
import numpy as np
from numpyro import distributions as dist

from examples import sir
from maunder import pomp

KEY, P, PARTICLES = jax.random.key(0), sir.TRUTH, 1000
REPORTS = [14, 27, 81, 190, 400, 770, 1150, 1140, 830, 470, 230, 120, 70, 35, 20, 9, 6, 3, 2, 1]
DATA = sir.weekly(REPORTS)
GIVEN = KEY, sir.model, P, DATA
SEARCH = pomp.If2(sir.model, DATA, PARTICLES, rw_sd=0.02)
PRIOR = dict(beta=dist.LogNormal(0, 1), gamma=dist.LogNormal(0, 1), rho=dist.Uniform(0, 1))


def slope(p):
    return pomp.pfilter(KEY, sir.model, p, DATA, PARTICLES).loglik


gradient = jax.jit(jax.grad(slope))
CALLS = {
    "simulate": lambda: pomp.simulate(*GIVEN, paths=PARTICLES),
    "pfilter": lambda: pomp.pfilter(*GIVEN, PARTICLES),
    "loglik": lambda: pomp.loglik(*GIVEN, PARTICLES),
    "loglik-tolerance": lambda: pomp.loglik(*GIVEN, tolerance=0.1),
    "grad": lambda: gradient(P),
    "smooth": lambda: pomp.smooth(*GIVEN, PARTICLES, 20),
    "if2": lambda: pomp.if2(*GIVEN, PARTICLES, 20, rw_sd=0.02),
    "run": lambda: pomp.run(KEY, SEARCH, [P] * 2, 20),
    "gradient_ascent": lambda: pomp.gradient_ascent(*GIVEN, PARTICLES, 20),
    "pmmh": lambda: pomp.pmmh(*GIVEN, PARTICLES, 100, prior=PRIOR),
    "profile": lambda: pomp.profile(KEY, SEARCH, P, "beta", np.linspace(1.3, 1.8, 4), 10),
    "maximise": lambda: pomp.maximise(KEY, sir.model, [P] * 2, DATA, PARTICLES),
}


def main(names):
    events = Counter()
    jax.monitoring.register_event_listener(lambda event, **_: events.update([event]))
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, _, **__: events.update([event])
    )
    print("| Call | First, s | Second, s | Programs compiled |\n|---|--:|--:|--:|")
    for name in names:
        jax.clear_caches()
        events.clear()
        seconds = []
        for _ in range(2):
            began = time.perf_counter()
            jax.block_until_ready(CALLS[name]())
            seconds.append(time.perf_counter() - began)
        compiled = events["/jax/core/compile/backend_compile_duration"]
        compiled -= events["/jax/compilation_cache/cache_hits"]
        print(f"| `{name}` | {seconds[0]:.1f} | {seconds[1]:.2g} | {compiled} |", flush=True)


if __name__ == "__main__":
    if "--keep" in sys.argv:
        pomp.keep_compiled_code()
    main([name for name in sys.argv[1:] if name != "--keep"] or CALLS)
