"""The models of the 1924 to 1964 study: two-piece cycles, and a map from one to the next."""

import jax
import numpyro
from jax.typing import ArrayLike
from numpyro.distributions import Normal, Uniform
from numpyro.infer.util import log_density

from maunder.cycle._fitting.models import Months, observe, sample_each
from maunder.cycle._fitting.shapes import Parameters, Priors, two_piece

WINDOWS = (
    ("1924-01", "1934-03"),
    ("1934-04", "1944-06"),
    ("1944-07", "1954-09"),
    ("1954-10", "1964-12"),
)
# The shortest rise, in years, that the priors below allow a cycle. The link's drift grows with each
# cycle, and would otherwise put a maximum before its own cycle's start.
LEAST_RISE = 1.0
# The mean of c's normal prior, and the ranges of the uniform ones.
_HEIGHTS = {"first": 11.0, "direct": 13.0}
_RANGES: dict[str, dict[str, tuple[float, float]]] = {
    "first": {
        "a1": (1, 3),
        "a2": (1, 3),
        "t0": (1922, 1925),
        "tmax": (1926, 1929),
        "t1": (1933, 1936),
    },
    "direct": {
        "a1": (1, 3),
        "a2": (1, 3),
        "t0": (1931, 1935),
        "tmax": (1936, 1940),
        "t1": (1943, 1947),
    },
    "predictor": {
        "d0": (-2, 0),
        "d1": (-1, 1),
        "d2": (-1, 0),
        "d3": (0, 0.4),
        "y1": (7, 8),
        "y2": (0.2, 0.8),
        "y3": (0.25, 0.75),
    },
}


def study_priors(fit: str) -> Priors:
    """The priors of the fit "first", "direct" or "predictor"."""
    height = {"c": Normal(_HEIGHTS[fit], 1.0)} if fit in _HEIGHTS else {}
    uniform = {name: Uniform(*map(float, ends)) for name, ends in _RANGES[fit].items()}
    return height | uniform


def next_cycle(cycle: Parameters, link: Parameters, first_tmax: ArrayLike) -> Parameters:
    """The two-piece parameters that follow `cycle`'s. The curvatures carry over."""
    t0 = cycle["t1"] + link["d0"]
    c = link["y1"] * cycle["c"] / (t0 - cycle["tmax"]) + link["d1"]
    tmax = t0 + (link["y2"] * c + link["d2"] * (t0 - first_tmax) ** 0.9).clip(LEAST_RISE)
    t1 = tmax + link["y3"] * c + link["d3"] * (t0 - first_tmax) ** 0.3
    return {"c": c, "a1": cycle["a1"], "a2": cycle["a2"], "t0": t0, "tmax": tmax, "t1": t1}


def direct_model(priors: Priors, months: Months) -> None:
    """A two-piece cycle fitted to its own months."""
    p = sample_each(priors)
    observe("poisson", two_piece(months.t, p), p, months)


def predictor_model(priors: Priors, first: Parameters, months: Months) -> None:
    """The cycle that follows `first`, through the link whose priors are given."""
    p = next_cycle(first, sample_each(priors), first["tmax"])
    for name in ("c", "t0", "tmax", "t1"):
        numpyro.deterministic(name, p[name])
    observe("poisson", two_piece(months.t, p), p, months)


@jax.jit
def mean_gradient(first: Parameters, links: Parameters, months: Months) -> Parameters:
    """The gradient in `first` of the predictor's log density, averaged over draws of the link."""
    priors = study_priors("predictor")

    def density(first: Parameters, link: Parameters) -> jax.Array:
        return log_density(predictor_model, (priors, first, months), {}, link)[0]

    return jax.grad(lambda first: jax.vmap(density, (None, 0))(first, links).mean())(first)
