"""Profile likelihoods: the best fit with one parameter held at each of a range of values."""

from os import PathLike
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from maunder.errors import InputError, check_count
from maunder.pomp._infer.evaluate import evaluate
from maunder.pomp._infer.iterate import Search, split_unit
from maunder.pomp._infer.mcap import Interval, mcap
from maunder.pomp._infer.run import run_quietly
from maunder.pomp._model.parameters import as_parameters
from maunder.pomp._model.precision import in_model_precision
from maunder.pomp._trees import named_leaves, not_among, pick, with_leaves
from maunder.pomp._types import Params


class Profile(eqx.Module):
    """A profile likelihood.

    Attributes:
        name: The parameter that was held.
        values: Those at which it was held.
        params: The best parameters at each, stacked.
        loglik: Their likelihoods, from fresh filters.
        se: The standard errors of those.
    """

    name: str = eqx.field(static=True)
    values: np.ndarray
    params: Params
    loglik: Array
    se: Array

    def interval(self, level: float = 0.95, span: float = 0.75) -> Interval:
        """The Monte Carlo adjusted profile interval, by `mcap`.

        Args:
            level: The confidence level.
            span: The share of the points that each local quadratic is fitted to.

        Returns:
            The `estimate`, `lower` and `upper`, with any `caution`.
        """
        return mcap(self.values, self.loglik, level, span)


@in_model_precision
def profile(
    key: Array,
    method: Search,
    p: Params,
    name: str,
    values: ArrayLike,
    iterations: int,
    *,
    searches: int = 1,
    replicates: int = 10,
    guide: bool = False,
    progress: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
) -> Profile:
    """Hold one parameter at each of some values, and fit the rest.

    Args:
        key: A JAX random key.
        method: A search, such as an `If2`.
        p: Where each search starts.
        name: The parameter. In a panel, a name such as `rho[Leeds]` holds one unit's value, and the
            other units' are fitted.
        values: At which to hold it.
        iterations: Of each search.
        searches: At each value. The best is chosen by fresh filters, and its likelihood comes from
            fresh filters again.
        replicates: How many filters each of those likelihoods pools.
        guide: Whether they are guided. They are also if the method has a guide.
        progress: The label of a progress bar.
        checkpoint: As for `run`.

    Returns:
        The profile, whose `interval()` is the confidence interval.

    Examples:
        >>> search = pomp.If2(model, data, 1000, rw_sd=0.02)
        >>> values = np.linspace(0.4, 1.2, 16)
        >>> pomp.profile(key, search, p, "sd", values, iterations=30).interval()
    """
    p, grid = as_parameters(p, method.model.dtype), np.asarray(values, float)
    leaves, (leaf, unit) = named_leaves(p), split_unit(name)
    if leaf not in leaves:
        raise InputError(f"the profile is of {leaf!r}, {not_among(leaf, leaves)}")
    panel = method.likelihood.panel
    if panel is not None:
        panel.require_unit_axes(p)
        if unit is None and leaf in panel.own(p):
            raise InputError(f"{leaf} is specific; name one unit's, as in {leaf}[{panel.names[0]}]")
    place = () if unit is None else method.unit_index(leaf, unit)
    if leaves[leaf][place].ndim or grid.ndim != 1:
        raise InputError("a profile needs a parameter that is one number, and a vector of values")

    def start(value: float) -> Params:
        changed = np.array(leaves[leaf])
        changed[place] = value
        return with_leaves(p, {leaf: changed})

    search_key, ranking_key, final_key = jax.random.split(key, 3)
    starts = list(map(start, np.repeat(grid, check_count(searches, "searches"))))
    fits = run_quietly(search_key, method.holding(name), starts, iterations, progress, checkpoint)

    def fresh(key: Array, points: Params) -> Any:
        return evaluate(key, method.likelihood, points, replicates=replicates, guide=guide)

    best = fits.params
    if searches > 1:
        scores = np.nan_to_num(fresh(ranking_key, best).loglik, nan=-np.inf)
        best = pick(best, np.arange(len(grid)) * searches + scores.reshape(-1, searches).argmax(1))
    return Profile(name, grid, best, *fresh(final_key, best))
