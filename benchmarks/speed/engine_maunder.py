"""maunder's side of the engine benchmarks: `python engine_maunder.py CASE INPUTS`."""

import engine_models
import equinox as eqx
import jax
import numpy as np
import pandas as pd
from engine_cases import ALPHA, INITIAL, RW_SD, main

from examples import consett, dhaka, measles
from maunder import pomp
from maunder.kp import compartment


def problem(name, inputs):
    if name == "kp":
        days = pd.date_range("2004-07-01", periods=len(inputs["kp_max"]))
        frame = pd.DataFrame({name: inputs[name] for name in ("kp_max", "sunspots")}, days)
        return compartment.model, inputs["params"], compartment.data(frame)
    if name == "consett":
        return consett.model, inputs["params"], consett.data(inputs["cases"])
    if name in engine_models.SIMULATED:
        model = engine_models.SIMULATED[name][0]
        return model, inputs["params"], engine_models.data(name, inputs["y"])
    if name == "london":
        cases = pd.Series(inputs["cases"], inputs["times"])
        table = pd.DataFrame(inputs["covariates"]).set_index("time")
        p = measles.parameters(inputs["params"] | dict(alpha=1.0, mu=0.02))  # as pypomp fixes them
        return measles.model, p, measles.data(cases, table)
    data = dhaka.data(inputs["times"], inputs["deaths"], inputs["covariates"])
    return dhaka.model, dhaka.parameters(inputs["params"]), data


def in_precision(case, inputs):
    model, p, data = problem(case.model, inputs)
    settings = dict(reset=model.reset, support=model.support, precision=case.precision)
    return pomp.Model(model.init, model.step, model.observe, **settings), p, data


def one_run(case, inputs):
    """A function from a key to the answers of one filter, search or gradient."""
    model, p, data = in_precision(case, inputs)

    def one_filter(p, data, key):
        return dict(loglik=pomp.pfilter(key, model, p, data, case.particles).loglik)

    def one_search(p, data, key):
        settings = dict(rw_sd=RW_SD[case.model], initial=INITIAL[case.model])
        fit = pomp.if2(key, model, p, data, case.particles, case.passes, **settings)
        return dict(loglik=fit.trace.loglik[-1], rho=fit.params["rho"])

    def one_gradient(p, data, key):
        value, slope = jax.value_and_grad(
            lambda p: pomp.pfilter(key, model, p, data, case.particles, alpha=ALPHA).loglik
        )(p)
        # Every slope is returned, so that none is optimised away.
        return dict(loglik=value, tau_slope=slope["tau"] * p["tau"], _slopes=slope)

    one = dict(filter=one_filter, if2=one_search, gradient=one_gradient)[case.work]
    # As arrays and arguments, so that the compiler cannot fold their values into the code.
    return eqx.Partial(one, jax.tree.map(np.asarray, p), data)


def prepare(case, inputs):
    one = one_run(case, inputs)

    def run(seed):
        answers = pomp.replicate(one, jax.random.key(seed), case.runs)
        return {name: np.asarray(x) for name, x in answers.items() if name != "_slopes"}

    return run


if __name__ == "__main__":
    pomp.use_all_cores()
    main(prepare)
