"""Models whose likelihood is known exactly."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from numpyro import distributions as dist
from numpyro.distributions import constraints as c

from maunder import pomp

KEY = jax.random.key(0)


def within_error(samples, expected, slack=0.0):
    """The mean over the first axis is within 4.5 standard errors, and `slack`, of `expected`."""
    samples = np.asarray(samples, float)
    se = samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
    np.testing.assert_array_less(np.abs(samples.mean(axis=0) - expected), 4.5 * se + slack + 1e-6)


def slopes_of(loglik, p):
    """By central differences."""
    ends = {name: [loglik(p | {name: p[name] + step}) for step in (1e-5, -1e-5)] for name in p}
    return {name: float(up - down) / 2e-5 for name, (up, down) in ends.items()}


def with_precision(model, precision):
    settings = dict(reset=model.reset, support=model.support, precision=precision)
    return pomp.Model(model.init, model.step, model.observe, **settings)


class Linear:
    """Two coupled autoregressions, each seen with noise, and with gaps."""

    p = dict(a=0.7, q=0.6, r=0.8)

    @staticmethod
    def transition(p):
        return jnp.array([[p["a"], 0.2], [0.0, 0.5]])

    model = pomp.Model(
        lambda draw, p, u: dict(x=draw(dist.Normal(jnp.zeros(2), 1.0))),
        lambda draw, x, p, u, dt: dict(x=draw(dist.Normal(Linear.transition(p) @ x["x"], p["q"]))),
        lambda x, p, u: dist.Normal(x["x"], p["r"]),
        support=dict(a=c.interval(-1, 1), q=c.positive, r=c.positive),
    )

    @staticmethod
    def series(seed):
        rng, x, y = np.random.default_rng(seed), np.zeros(2), []
        for _ in range(30):
            x = np.array([[0.7, 0.2], [0, 0.5]]) @ x + 0.6 * rng.normal(size=2)
            y.append(x + 0.8 * rng.normal(size=2))
        y = np.array(y)
        y[4], y[9:12, 0], y[20, 1] = np.nan, np.nan, np.nan
        return y

    y = series(1)
    data = pomp.Data(y, np.arange(1, 31), t0=0)

    @staticmethod
    def exact(p):
        eye = jnp.eye(2)
        return pomp.LinearGaussian(
            jnp.zeros(2), eye, Linear.transition(p), p["q"] ** 2 * eye, eye, p["r"] ** 2 * eye
        )

    @staticmethod
    @jax.jit
    def loglik(p, y=y):
        return pomp.kalman_filter(Linear.exact(p), y).loglik

    @staticmethod
    def score():
        with jax.enable_x64(True):
            return slopes_of(Linear.loglik, Linear.p)


class Counts:
    """A Poisson number of individuals who die off, each seen with some chance, at uneven times."""

    p = dict(start=20.0, death=0.2, seen=0.6)
    times = np.array([0, 0.4, 1, 3.5, 4, 6])
    y = np.array([14, 11, np.nan, 7, 4, 3])
    data = pomp.Data(y, times, t0=0, dt=0.5)
    model = pomp.Model(
        lambda draw, p, u: dict(n=draw(pomp.Poisson(p["start"]))),
        lambda draw, x, p, u, dt: dict(n=draw(pomp.Binomial(x["n"], jnp.exp(-p["death"] * dt)))),
        lambda x, p, u: pomp.Binomial(x["n"], p["seen"]),
        support=dict(start=c.positive, death=c.positive, seen=c.unit_interval),
    )

    @staticmethod
    def loglik(p):
        """By the forward recursion, in SciPy."""
        from scipy import stats

        n = np.arange(100)
        mass = stats.poisson(p["start"]).pmf(n)
        for gap, y in zip(np.diff(Counts.times, prepend=0), Counts.y, strict=True):
            mass = mass @ stats.binom(n[:, None], np.exp(-p["death"] * gap)).pmf(n)
            mass *= 1 if np.isnan(y) else stats.binom(n, p["seen"]).pmf(y)
        return np.log(mass.sum())


def spoilt(guide):
    """It pushes the wrong way, and looks ahead to the wrong side."""
    tilts, ahead = guide.steering.tilts, guide.steering.ahead
    steering = guide.steering._replace(
        tilts=tilts._replace(shift=np.float32(0.15) - tilts.shift / 5, gain=-tilts.gain / 5),
        ahead=ahead._replace(slope=-ahead.slope / 2),
    )
    return eqx.tree_at(lambda guide: guide.steering, guide, steering)


class Units:
    """Autoregressions of unequal length about levels of their own, seen with unit noise."""

    model = pomp.Model(
        lambda draw, p, u: 0.0,
        lambda draw, x, p, u, dt: draw(dist.Normal(p["a"] * x, p["q"])),
        lambda x, p, u: dist.Normal(x + p["level"]),
        support=dict(a=c.interval(-1, 1), q=c.positive),
    )
    SEARCH = dict(rw_sd=dict(a=0.02, q=0.02, level=0.15), cooling=0.1)

    def __init__(self, count, seed=0):
        rng = np.random.default_rng(seed)
        self.p = dict(a=0.6, q=1.0, level=rng.normal(size=count))
        lengths = rng.integers(10, 50, count)
        self.y, x = np.full((lengths.max(), count), np.nan), 0
        for n, row in enumerate(self.y):
            x = 0.6 * x + rng.normal(size=count)
            row[n < lengths] = (x + self.p["level"] + rng.normal(size=count))[n < lengths]
        units = {
            f"unit {k}": pomp.Data(self.y[:n, k], k + np.arange(1, n + 1), t0=k)
            for k, n in enumerate(lengths)
        }
        self.panel = pomp.Panel(units, specific="level")

    def logliks(self, p):
        """By unit, from the scalar Kalman recursion."""
        mean, variance, total = 0, 0, 0
        for y in self.y:
            mean, variance = p["a"] * mean, p["a"] ** 2 * variance + p["q"] ** 2
            error = y - p["level"] - mean
            total += np.nan_to_num(-np.log(2 * np.pi * (variance + 1)) - error**2 / (variance + 1))
            mean, variance = mean + error * variance / (variance + 1), variance / (variance + 1)
        return total / 2

    def maximum(self, held=None):
        """With the levels that are `held`, by unit's number."""
        from scipy import optimize

        def loss(z):
            return -self.logliks(dict(a=z[0], q=z[1], level=z[2:])).sum()

        start = [0.6, 1, *self.p["level"]]
        bounds = [((held or {}).get(k - 2),) * 2 for k in range(len(start))]
        return -optimize.minimize(loss, start, bounds=bounds).fun


class Ricker:
    """Wood's (2010) chaotic population, counted with Poisson error, and his probes."""

    p = dict(log_r=3.8, sigma=0.3, phi=10.0)
    prior = dict(log_r=dist.Uniform(2, 5), sigma=dist.Uniform(0.05, 1), phi=dist.Uniform(4, 20))
    model = pomp.Model(
        lambda draw, p, u: 0.0,
        lambda draw, x, p, u, dt: draw(dist.Normal(p["log_r"] + x - jnp.exp(x), p["sigma"])),
        lambda x, p, u: pomp.Poisson(p["phi"] * jnp.exp(x)),
        support=dict(sigma=c.positive, phi=c.positive),
    )

    @staticmethod
    def data(seed, length=100):
        rng, x, y = np.random.default_rng(seed), 0.0, []
        for _ in range(length):
            x = rng.normal(3.8 + x - np.exp(x), 0.3)
            y.append(rng.poisson(10 * np.exp(x)))
        return pomp.Data(y, np.arange(1, length + 1), t0=0)

    @staticmethod
    def summary(y):
        return dict(
            mean=y.mean(),
            zeros=(y == 0).sum(),
            acf=pomp.probes.acf(y, range(3)),
            nlar=pomp.probes.nlar(y**0.3, [1, 1], [1, 2]),
        )


class Ring:
    """Autoregressions on a ring, each pulled by its two neighbours, about levels of their own."""

    model = pomp.Model(
        lambda draw, p, u: 0 * p["level"],
        lambda draw, x, p, u, dt: draw(
            dist.Normal(p["a"] * x + p["c"] * (jnp.roll(x, 1) + jnp.roll(x, -1)), p["q"])
        ),
        lambda x, p, u: dist.Normal(x + p["level"]),
        support=dict(q=c.positive),
    )

    def __init__(self, units, coupling, length=30, seed=0):
        rng = np.random.default_rng(seed)
        self.p = dict(a=0.5, c=coupling, q=1.0, level=rng.normal(size=units))
        x, self.y = np.zeros(units), np.empty((length, units))
        for row in self.y:
            x = self.transition(self.p) @ x + rng.normal(size=units)
            row[:] = x + self.p["level"] + rng.normal(size=units)
        self.y[3], self.y[7, 1] = np.nan, np.nan
        self.data = pomp.Data(self.y, np.arange(1, length + 1), t0=0)

    @staticmethod
    def transition(p):
        eye = np.eye(len(p["level"]))
        return p["a"] * eye + p["c"] * (np.roll(eye, 1, 0) + np.roll(eye, -1, 0))

    def exact(self, p):
        eye = np.eye(len(p["level"]))
        system = 0 * eye[0], 0 * eye, self.transition(p), p["q"] ** 2 * eye, eye, eye
        return pomp.kalman_filter(pomp.LinearGaussian(*system, None, p["level"]), self.y)

    def maximum(self):
        from scipy import optimize

        def loss(z):
            return -self.exact(dict(a=z[0], c=z[1], q=z[2], level=z[3:])).loglik

        start = [0.5, self.p["c"], 1, *self.p["level"]]
        return -optimize.minimize(loss, start, method="L-BFGS-B").fun
