import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpyro import distributions as dist
from numpyro.distributions import constraints as c
from scipy import optimize

from maunder import pomp, results
from maunder.errors import FitError, InputError
from tests.pomp.models import KEY, Linear, within_error

START = dict(a=0.0, q=1.5, r=1.5)
SHORTER = pomp.Data(Linear.y[:17], np.arange(1, 18), t0=0)


def exact_maximum(**held):
    free = [name for name in START if name not in held]
    found = optimize.minimize(
        lambda x: -float(Linear.loglik(dict(zip(free, map(float, x), strict=True)) | held)),
        [Linear.p[name] for name in free],
        method="Nelder-Mead",
        options=dict(xatol=1e-3, fatol=1e-3),
    )
    return -found.fun


def test_if2_reaches_the_kalman_maximum_and_compiles_once(compilations):
    fit = pomp.if2(KEY, Linear.model, START, Linear.data, 1000, 150, rw_sd=0.04, cooling=0.4)
    assert Linear.loglik(fit.params) > exact_maximum() - 0.15 > Linear.loglik(START) + 10
    assert fit.trace.params["a"][-1] == fit.params["a"]
    assert fit.trace.loglik[-1] == pytest.approx(fit.cond_loglik.sum())
    compilations.clear()
    fit = pomp.if2(KEY, Linear.model, START, SHORTER, 1000, 3, rw_sd=0.01)
    assert (fit.trace.loglik.shape, fit.ess.shape, compilations) == ((3,), (17,), [])


def test_the_random_walk_has_the_variance_that_pomp_gives_it():
    """With nothing observed, the swarm's variance is the sum of the cooled perturbations'."""
    model = pomp.Model(
        lambda draw, p, u: p["first"] + p["edge"],
        lambda draw, x, p, u, dt: x,
        lambda x, p, u: dist.Normal(p["walk"] + p["shares"][0] + p["early"] + p["late"]),
        support=dict(walk=c.positive, edge=c.unit_interval, shares=c.simplex),
    )
    data = pomp.Data([np.nan] * 4, [1, 2, 3, 4], t0=0)
    rw_sd = dict(walk=0.1, first=0.3, shares=0.2, edge=0)
    rw_sd |= dict(early=pomp.ivp(0.4, lag=2), late=lambda times: np.where(times > 2, times, 0))
    method = pomp.If2(model, data, 40_000, rw_sd=rw_sd, cooling=1e-12, initial="first")
    start = dict(walk=2.0, first=1.0, edge=1.0, shares=[0.2, 0.3, 0.5], early=0, late=0)
    state = method.init(KEY, start)
    for key in jax.random.split(KEY):
        state, _ = pomp.jit(pomp.If2.update)(method, key, state)
    cooled = 1e-12 ** (2 * (np.arange(2)[:, None] + np.arange(1, 5) / 4) / 50)
    within_error((state.swarm["walk"] - np.log(2)) ** 2, 0.1**2 * cooled.sum())
    within_error((state.swarm["first"] - 1) ** 2, 0.3**2 * cooled[:, 0].sum())
    within_error(state.swarm["early"] ** 2, 0.4**2 * cooled[:, :2].sum())
    within_error(state.swarm["late"] ** 2, (cooled * [0, 0, 9, 16]).sum())
    assert state.params["walk"] == pytest.approx(np.exp(state.swarm["walk"].mean()), rel=1e-4)
    assert state.params["edge"] == 1
    assert state.params["shares"].sum() == pytest.approx(1)


def test_gradient_steps_finish_what_a_short_if2_began():
    fit = pomp.ifad(
        KEY, Linear.model, START, Linear.data, 1000, 10, 150, rw_sd=dict(a=0.05, q=0.05)
    )
    assert fit.params["r"] == 1.5
    assert len(fit.trace.loglik) == 160
    assert Linear.loglik(fit.params) > exact_maximum(r=1.5) - 0.2


def test_any_optax_optimiser_serves_and_compiles_once(compilations):
    def fit(data, iterations, rate, patience):
        optimizer = optax.chain(
            optax.clip_by_global_norm(5),
            optax.sgd(rate),
            optax.contrib.reduce_on_plateau(0.7, patience),
        )
        given = KEY, Linear.model, START, data, 1000, iterations
        return pomp.gradient_ascent(*given, optimizer=optimizer)

    assert Linear.loglik(fit(Linear.data, 200, 0.01, 20).params) > exact_maximum() - 0.15
    compilations.clear()
    assert fit(SHORTER, 3, 1e-9, 5).params == pytest.approx(START, abs=1e-6)
    assert not compilations


def test_a_nan_gradient_is_an_error():
    model = pomp.Model(
        lambda draw, p, u: 0.0,
        lambda draw, x, p, u, dt: jnp.sqrt(x * p["a"]),
        lambda x, p, u: dist.Normal(x),
    )
    with pytest.raises(FitError, match=r"gradient is not finite at parameters \(a=2\)"):
        pomp.gradient_ascent(KEY, model, dict(a=2), pomp.Data([1], [1], t0=0), 2, 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(rw_sd=dict(aa=0.1)), "rw_sd names 'aa'"),
        (dict(rw_sd=-1), "zero or positive"),
        (dict(rw_sd=0.1, initial="x0"), "initial names 'x0'"),
        (dict(rw_sd=dict(a=0.1), fixed="a"), "nothing to estimate"),
        (dict(rw_sd=0.1, cooling=50), "cooling must be from 0 to 1"),
        (dict(rw_sd=0.1, p=START | dict(q=0)), "q = 0.* is on its boundary"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    given = dict(p=START, data=Linear.data, particles=10, iterations=2) | settings
    with pytest.raises(InputError, match=message):
        pomp.if2(KEY, Linear.model, **given)


@pytest.mark.filterwarnings("ignore:the interval reaches")  # so does the exact one
def test_a_profile_gives_the_exact_likelihood_ratio_interval():
    values = np.linspace(-0.6, 0.98, 24)
    method = pomp.If2(Linear.model, Linear.data, 500, rw_sd=dict(a=0.05, r=0.05))
    profile = pomp.profile(KEY, method, Linear.p, "a", values, 30, searches=2)
    exact = np.array([exact_maximum(a=a, q=0.6) for a in values])
    assert np.abs(profile.loglik - exact).max() < 0.6
    np.testing.assert_allclose(profile.params["a"], values, rtol=1e-6)
    interval, inside = profile.interval(), values[exact > exact.max() - 1.92]
    assert (interval.lower, interval.upper) == pytest.approx(inside[[0, -1]], abs=0.08)
    assert results.to_datatree(profile)["interval"].attrs["lower"] == interval.lower


def test_particle_mcmc_agrees_with_the_kalman_posterior():
    prior = dict(a=dist.Uniform(-1, 1), r=dist.LogNormal(0, 0.5))
    method = pomp.Pmmh(Linear.model, Linear.data, 200, prior=prior, warmup=500)
    tree = results.to_datatree(pomp.run(KEY, method, [START | dict(q=0.6)] * 4, 4500))
    assert tree["posterior"].sizes == dict(chain=4, draw=4000)

    grid = dict(
        zip("ar", np.meshgrid(np.linspace(-0.99, 0.99, 80), np.linspace(0.2, 2, 80)), strict=True)
    )
    grid = {name: values.ravel() for name, values in grid.items()}
    loglik = jax.vmap(lambda p: Linear.loglik(p | dict(q=0.6)))(grid)
    weights = jax.nn.softmax(loglik + prior["r"].log_prob(grid["r"]))
    for name, values in grid.items():
        batches = tree["posterior"][name].values.reshape(20, -1)
        mean = weights @ values
        within_error(batches.mean(axis=1), mean)
        within_error(((batches - mean) ** 2).mean(axis=1), weights @ (values - mean) ** 2)


def test_a_short_chain_is_reported_as_unconverged_and_compiles_once(compilations):
    chain = pomp.pmmh(
        KEY,
        Linear.model,
        START,
        Linear.data,
        50,
        40,
        prior=dict(r=dist.Normal(0, 3)),
        warmup=5,
        rw_sd=2,
    )
    assert chain.draws.params["r"].min() > 0  # the prior is cut off at the model's support
    with pytest.warns(UserWarning, match="not converged"):
        results.to_datatree(chain)
    compilations.clear()
    prior = dict(r=dist.Normal(1, 2))
    chain = pomp.pmmh(KEY, Linear.model, START, SHORTER, 50, 130, prior=prior, warmup=7)
    assert (len(chain.warmup.loglik), len(chain.draws.loglik), compilations) == (7, 130, [])


# The mean is known to 0.0003, far less than a step of either search.
SHARP = pomp.Model(
    lambda draw, p, u: 0.0,
    lambda draw, x, p, u, dt: draw(dist.Normal(0, 1e-4)),
    lambda x, p, u: dist.Normal(p["mean"] + x, 1e-3),
)
LEVEL = pomp.Data(np.zeros(10), np.arange(1, 11), t0=0)


@pytest.mark.parametrize(
    "search",
    [
        lambda p: pomp.if2(KEY, SHARP, p, LEVEL, 20, 2, rw_sd=0.5),
        lambda p: pomp.gradient_ascent(KEY, SHARP, p, LEVEL, 20, 1),
        lambda p: pomp.ifad(KEY, SHARP, p, LEVEL, 20, 2, 1, rw_sd=0.5),
        lambda p: pomp.run(KEY, pomp.If2(SHARP, LEVEL, 20, rw_sd=0.5), [p], 2),
    ],
)
def test_a_search_that_ends_clearly_lower_keeps_its_start(search):
    with pytest.warns(UserWarning, match="clearly below the start"):
        fit = search(dict(mean=1e-4))
    assert fit.kept_start
    assert fit.params["mean"] == 1e-4 != fit.trace.params["mean"].flat[-1]
    assert results.to_dataframe(fit, "outcome")["kept_start"].all()


@pytest.mark.parametrize("start", [0.003, 0.02])
def test_gradient_steps_shorten_until_they_suit_a_sharp_peak(start):
    fit = pomp.gradient_ascent(KEY, SHARP, dict(mean=start), LEVEL, 20, 40)
    assert not fit.kept_start
    assert abs(fit.params["mean"]) < 6e-4  # within 2 of the top, from 45 or 2,000 below it


@pytest.mark.parametrize(
    ("parts", "names"),
    [
        (dict(init=lambda draw, p, u: jnp.round(p["b"] * 100)), "b"),
        (dict(init=lambda draw, p, u: jnp.floor(p["a"] * p["b"])), "a, b"),
        (dict(step=lambda draw, x, p, u, dt: x + (u["t"] > p["b"])), "b"),
        (dict(step=lambda draw, x, p, u, dt: jax.random.binomial(draw.key(), 9, p["b"])), "b"),
    ],
)
def test_gradient_steps_refuse_by_name_what_the_gradient_misses(parts, names):
    plain = dict(init=lambda *_: 1.0, step=lambda draw, x, *_: x)
    model = pomp.Model(**plain | parts, observe=lambda x, p, u: dist.Normal(x * p["a"]))
    with pytest.raises(InputError, match=f"cannot fit {names}:"):
        pomp.gradient_ascent(KEY, model, dict(a=1.0, b=0.5), LEVEL, 2, 2)


def test_ifad_leaves_a_rounded_parameter_to_if2():
    model = pomp.Model(
        lambda draw, p, u: jnp.round(p["share"] * 100),
        lambda draw, x, p, u, dt: x,
        lambda x, p, u: dict(size=dist.Normal(x, 3), other=dist.Normal(p["mean"])),
    )
    data = pomp.Data(dict(size=np.full(10, 60), other=np.ones(10)), np.arange(1, 11), t0=0)
    fit = pomp.ifad(
        KEY, model, dict(share=0.3, mean=0), data, 500, 10, 60, rw_sd=0.05, initial="share"
    )
    assert fit.params == pytest.approx(dict(share=0.6, mean=1), abs=0.02)
