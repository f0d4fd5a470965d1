"""The 1924 to 1964 study: can one cycle's shape predict the next's?"""

from collections.abc import Callable, Sequence

import jax
import numpy as np
import pandas as pd
import xarray as xr

from maunder import bayes, data, scores
from maunder.cycle._fitting.bands import bands, by_month, joint_draws
from maunder.cycle._fitting.models import Months, pack, roots
from maunder.cycle._fitting.shapes import Parameters, two_piece
from maunder.cycle._record import every_month, provenance
from maunder.cycle._study import predictor
from maunder.errors import InputError

# NUTS draws a chain, slice draws a walker, and live points. With fewer slice draws R-hat often
# fails, and the rerun costs more than they save.
EFFORTS = {
    "quick": (2500, 400, 1024),
    "standard": (10_000, 500, 2048),
    "thorough": (25_000, 2000, 16_384),
}
_REPEAT_YEARS = 11.0  # the baseline repeats the first cycle this often


def study(
    monthly: pd.DataFrame,
    *,
    samplers: str | Sequence[str] = tuple(bayes.SAMPLERS),
    effort: str = "standard",
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """Fit cycle 16, fit cycle 17 directly and through the predictor, and forecast to 1964.

    Args:
        monthly: A table from `data.monthly`.
        samplers: Each fits the first cycle, under `samplers/NAME`. The first one's draws are also
            the tree's own `posterior`.
        effort: `"quick"`, `"standard"` or `"thorough"`.
        seed: Of the random numbers.
        progress: Whether to show progress bars.

    Returns:
        A tree in which `direct` and `predictor` are fitted by nested sampling, for their evidence.
        `bands` has each fit's curve, and `forecast` the chained forecast and its errors.
    """
    if effort not in EFFORTS:
        raise InputError(f"no effort is called {effort!r}; use {', '.join(EFFORTS)}")
    samplers = [samplers] if isinstance(samplers, str) else samplers
    if not samplers:
        raise InputError("the study needs at least one sampler")
    methods = {name: bayes.sampler(name) for name in (*samplers, "nested")}
    monthly = every_month(monthly)
    span = data.window(monthly, predictor.WINDOWS[0][0], predictor.WINDOWS[-1][1])
    if span["sunspots"].isna().any():
        missing = span.index[span["sunspots"].isna()][0]
        raise InputError(
            f"the study needs every month from 1924 to 1964, and {missing:%Y-%m} is missing"
        )
    windows = [data.window(span, *ends) for ends in predictor.WINDOWS]
    months = [pack(*roots(window), len(window)) for window in windows[:2]]

    nuts_draws, slice_draws, live = EFFORTS[effort]
    settings: dict[str, dict[str, float]] = {
        # Short steps, because the likelihood is steep where the curve meets its floor.
        "nuts": {"draws": nuts_draws, "target_accept": 0.95},
        "slice": {"draws": slice_draws},
        "nested": {"live": live},
    }

    def run(fit: str, sampler: str, model: Callable[..., None], *arguments: object) -> xr.DataTree:
        key = jax.random.fold_in(jax.random.key(seed), ("first", "direct", "predictor").index(fit))
        label = f"Cycle study: {fit}, {sampler}" if progress else None
        priors = predictor.study_priors(fit)
        return methods[sampler](
            key, model, priors, *arguments, **settings[sampler], extra_groups=(), progress=label
        )

    by_sampler = {
        name: run("first", name, predictor.direct_model, months[0])
        for name in dict.fromkeys(samplers)
    }
    first = by_sampler[samplers[0]]
    first_mean = first["summary"]["mean"].to_series().to_dict()
    direct = run("direct", "nested", predictor.direct_model, months[1])
    linked = run("predictor", "nested", predictor.predictor_model, first_mean, months[1])

    generator = np.random.default_rng(seed)
    first_draws, direct_draws, links = (
        joint_draws(generator, fit) for fit in (first, direct, linked)
    )
    inherited = _inherited_error(first, first_mean, links, months[1])
    linked.attrs["log_evidence_se"] = float(np.hypot(linked.attrs["log_evidence_se"], inherited))
    second = predictor.next_cycle(first_mean, links, first_mean["tmax"])
    second = dict(zip(second, np.broadcast_arrays(*second.values()), strict=True))
    fits = {
        "first": (first_draws, windows[0]),
        "direct": (direct_draws, windows[1]),
        "predictor": (second, windows[1]),
    }
    result = xr.DataTree.from_dict(
        {
            **first.children,
            **{f"samplers/{name}": fit for name, fit in by_sampler.items()},
            "direct": direct,
            "predictor": linked,
            **{
                f"bands/{name}": bands(generator, two_piece, "poisson", *fit)
                for name, fit in fits.items()
            },
            **_chained_forecast(generator, first_draws, links, windows[1:]),
            "record": by_month(monthly, {"sunspots": monthly["sunspots"].to_numpy()}),
        }
    )
    log_factor = linked.attrs["log_evidence"] - direct.attrs["log_evidence"]
    result.attrs = provenance(monthly, span, seed) | {
        "effort": effort,
        "sampler": samplers[0],
        "bayes_factor": float(np.exp(log_factor)),  # of the predictor over the direct fit
        "log_bayes_factor_se": float(
            np.hypot(*(fit.attrs["log_evidence_se"] for fit in (direct, linked)))
        ),
    }
    return result


def _inherited_error(
    first: xr.DataTree, mean: Parameters, links: Parameters, months: Months
) -> float:
    """The error that the predictor's log evidence takes on from `first`'s Monte Carlo `mean`.

    The log evidence's gradient in that mean is the posterior mean of the log likelihood's.
    """
    with jax.enable_x64(True):
        gradient = jax.device_get(predictor.mean_gradient(mean, links, months))
    effect = sum(slope * first["posterior"][name].to_numpy() for name, slope in gradient.items())
    return float(np.std(effect) / np.sqrt(first.attrs["min_ess"]))


def _chained_forecast(
    generator: np.random.Generator,
    first: dict[str, np.ndarray],
    links: dict[str, np.ndarray],
    windows: list[pd.DataFrame],
) -> dict[str, xr.Dataset]:
    """Carry each draw of the first cycle through a draw of the link, again and again."""
    cycle: Parameters = first
    pieces, errors = [], []
    for ahead, window in enumerate(windows, start=1):
        cycle = predictor.next_cycle(cycle, links, first["tmax"])
        piece = bands(generator, two_piece, "poisson", cycle, window)
        later = {name: first[name] + ahead * _REPEAT_YEARS for name in ("t0", "tmax", "t1")}
        repeated = bands(generator, two_piece, "poisson", first | later, window)
        piece["repeated"] = repeated["mean"]
        observed = piece["observed"]
        inside = (piece["predictive_q05"] <= observed) & (observed <= piece["predictive_q95"])
        pieces.append(piece)
        errors.append(
            {
                "rmse": scores.rmse(piece["mean"].to_numpy(), observed.to_numpy()),
                "repeated_rmse": scores.rmse(piece["repeated"].to_numpy(), observed.to_numpy()),
                "coverage": float(inside.mean()),
                "least_rise": np.isclose(cycle["tmax"] - cycle["t0"], predictor.LEAST_RISE).mean(),
                "tmax_mean": cycle["tmax"].mean(),
                "tmax_sd": cycle["tmax"].std(),
            }
        )
    table = pd.DataFrame(errors, pd.Index(np.arange(len(windows)) + 2, name="window"))
    return {"forecast/bands": xr.concat(pieces, "month"), "forecast/errors": table.to_xarray()}
