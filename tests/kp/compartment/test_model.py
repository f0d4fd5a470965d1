"""The models on the engine, against the exact recursion and closed forms."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from maunder import data, kp, pomp
from maunder.kp import compartment
from maunder.kp._scale import ROTATION
from maunder.kp.compartment._model import INITIAL, RATES, init
from maunder.kp.compartment._variants import VARIANTS
from tests.pomp.models import within_error

POINT = dict(Beta_6=0.1, Beta_7=0.13, Beta_8=0.08, gamma=0.5, rho=0.15, base=0.33)
POINT |= dict.fromkeys(INITIAL, 0.05)
KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def frame():
    """A month with gaps in both series."""
    days = data.window(data.daily(need=("kp_max", "sunspots")), "2005-02-20", "2005-03-21").copy()
    days.loc[days.index[[4, 17]], "kp_max"] = np.nan
    days.loc[days.index[[9, 10]], "sunspots"] = np.nan
    return days


def _step(draw, x, p, u, dt):
    returning, inert = (VARIANTS[v].model.step(draw, x, p, u, dt) for v in ("returning", "inert"))
    return returning | {"S1": inert["S1"]}


def _observe(x, p, u):
    plain, dispersed = (VARIANTS[v].model.observe(x, p, u) for v in ("basic", "beta-binomial"))
    return pomp.Observation(
        lambda k: jnp.where(p["dispersion"] > 0, dispersed.log_prob(k), plain.log_density(k))
    )


def filters(p, frame, key=KEY, precision="single"):
    """Thirty filters' log-likelihoods, of the variant whose parameter is in `p`.

    Each variant would take seconds to compile, so one model has all their changes, switched off.
    """
    model = pomp.Model(VARIANTS["returning"].model.init, _step, _observe, precision=precision)
    p = dict(capable=1.0, recur=0.0, dispersion=0.0) | p
    return pomp.evaluate(key, model, [p] * 30, compartment.data(frame), 500, 1).loglik


def estimate(p, frame, filter_count):
    keys = jax.random.split(KEY, filter_count // 30)
    return pomp.logmeanexp(np.concatenate([filters(p, frame, key) for key in keys]), se=True)


@pytest.mark.parametrize(
    ("name", "changed"),
    [("inert", {"step"}), ("returning", {"init", "step"}), ("beta-binomial", {"observe"})],
)
def test_a_variant_is_otherwise_the_basic_model(name, changed):
    variant = VARIANTS[name]
    for part in {"init", "step", "observe", "precision"} - changed:
        assert getattr(variant.model, part) == getattr(compartment.model, part)
    assert set(variant.model.support) == set(variant.guess) == set(variant.box)


def test_the_filter_closes_on_the_exact_value_as_particles_grow(frame):
    exact, few = kp.exact_loglik(POINT, frame), estimate(POINT, frame, 30)
    many = kp.loglik(frame, POINT, particles=20_000, replicates=60)
    assert many["se"] < few.se / 4
    assert abs(many["loglik"] - exact) < 4 * many["se"] < 0.1


@pytest.mark.parametrize(
    ("model", "extra"), [("inert", dict(capable=0.4)), ("beta-binomial", dict(dispersion=0.05))]
)
def test_a_variant_s_filter_agrees_with_its_exact_likelihood(frame, model, extra):
    filtered = estimate(POINT | extra, frame, 330)
    exact = kp.loglik(frame, POINT | extra, model=model, exact=True)["loglik"]
    assert abs(filtered.loglik - exact) < 4 * filtered.se
    assert abs(exact - kp.exact_loglik(POINT, frame)) > 10 * filtered.se


def _score(series, key):
    def loglik(p):
        return pomp.pfilter(key, compartment.model, p, series, 4000).loglik

    return jax.grad(loglik)(POINT)


def test_the_filter_s_mean_gradient_is_the_exact_one(frame):
    scores = pomp.replicate(eqx.Partial(_score, compartment.data(frame)), KEY, 100)
    for name in RATES:
        up, down = (kp.exact_loglik(POINT | {name: POINT[name] + h}, frame) for h in (1e-5, -1e-5))
        exact = (up - down) / 2e-5
        draws = np.asarray(scores[name])
        error = draws.std() / np.sqrt(len(draws))
        assert abs(draws.mean() - exact) < 4 * error, name
        assert abs(exact) > 8 * error, f"{name}: a zero gradient would pass"


def test_returning_spots_are_active_again_each_rotation():
    model, at_once = VARIANTS["returning"].model, POINT | dict(Beta_6=50.0, gamma=50.0, recur=0.5)

    def day(x, births):
        """With each draw at its mean, which gives the states' means, as the step is linear."""
        return model.step(lambda law: law.mean, x, at_once, dict(births=births), 1.0), x["I"]

    start = model.init(None, at_once, dict(sunspots=np.float32(0)))
    active = np.asarray(jax.lax.scan(day, start, 100.0 * (np.arange(70) == 1))[1])
    assert np.flatnonzero(active).tolist() == [8, 8 + ROTATION, 8 + 2 * ROTATION]
    assert active[active > 0] == pytest.approx([100, 50, 25])


@pytest.mark.parametrize(("share", "spots", "count"), [(0.1, 25, 3), (0.29, 50, 15), (0.1, 24, 2)])
def test_initial_counts_round_halves_up(share, spots, count):
    state = init(None, dict.fromkeys(INITIAL, share), dict(sunspots=spots))
    assert state["I"] == count
    assert state["R"] == max(spots - 9 * count, 0)


@pytest.mark.parametrize("name", VARIANTS)
def test_single_precision_gives_what_double_does(frame, name):
    """With the same key, they part only where rounding moves a draw, so this is sharp."""
    p = VARIANTS[name].guess | POINT
    single, double = filters(p, frame), filters(p, frame, precision="double")
    assert np.median(np.abs(single - double)) < 1e-3 < double.std() / 10
    within_error(single - double, 0, slack=1e-3)
