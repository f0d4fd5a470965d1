"""Fit one cycle, or compare models of it by their evidence."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import partial

import jax
import numpy as np
import pandas as pd
import xarray as xr

from maunder import bayes
from maunder.cycle._fitting.bands import bands, joint_draws
from maunder.cycle._fitting.groups import add_monthly_groups, add_smoothed_maximum
from maunder.cycle._fitting.models import Months, cycle_model, pack, roots
from maunder.cycle._fitting.priors import GivenPriors, choose_priors
from maunder.cycle._fitting.shapes import SHAPES, Priors, Shape, find_shape
from maunder.cycle._fitting.span import Span, choose_span
from maunder.cycle._record import provenance
from maunder.errors import InputError

WIDENING = 2.0
# Draws cost far less than compiling, and short steps follow the curves' corners.
SETTINGS: dict[str, dict[str, object]] = {"nuts": {"draws": 2500, "target_accept": 0.9}}
# Independent Gaussian noise sharpens those corners: at 0.9 most cycles' first runs diverge.
_GAUSSIAN_ACCEPT = 0.975
_FROM_BAYES = ("prior", "log_prior")

type Model = Callable[[jax.Array, jax.Array], object]


def fit(
    monthly: pd.DataFrame,
    cycle: int | None = None,
    *,
    start: str | date | None = None,
    end: str | date | None = None,
    shape: str | Shape = "two-piece",
    likelihood: str = "ar",
    priors: GivenPriors | None = None,
    model: Model | None = None,
    sampler: str = "nuts",
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """The posterior of a numbered cycle, or of the months from `start` to `end`.

    Args:
        monthly: The table that `data.monthly` returns.
        cycle: The cycle's number, from 1 to the current one.
        start: The first month, such as "1954-04", in place of `cycle`.
        end: The last month.
        shape: The name of one of `SHAPES`, or a `Shape` of your own.
        likelihood: "ar", "gaussian" or "poisson", for y, the square root of the sunspot number.
        priors: Replace default ones, as distributions by name or as texts like "c=normal(13,1)".
        model: A NumPyro `model(t, y)`, of decimal years and y, to take the place of the shape,
            likelihood and priors.
        sampler: "nuts", "slice" or "nested".
        seed: Decides every random draw.
        progress: Whether to show progress bars.

    Returns:
        The sampler's result, with the groups that ArviZ uses. That of a shape also has `bands`,
            and the smoothed maximum as `smoothed_peak` and `smoothed_tmax`.

    Raises:
        InputError: If the months, or any of the choices, cannot be used.
        FitError: If the sampler fails its checks.
    """
    method, span = bayes.sampler(sampler), choose_span(monthly, cycle, start, end)
    key = jax.random.key(seed)
    label = f"Cycle fit, {sampler}" if progress else None
    settings = SETTINGS.get(sampler, {}) | {"progress": label}
    if model is not None:
        if priors:
            raise InputError("a model of your own has its own priors; give `priors` or `model`")
        result = method(key, model, *span.known(), **settings)
    else:
        shape = find_shape(shape)
        arguments = _arguments(span, shape, likelihood, priors or {})
        if (sampler, likelihood) == ("nuts", "gaussian"):
            settings["target_accept"] = _GAUSSIAN_ACCEPT
        result = method(key, cycle_model, *arguments, extra_groups=_FROM_BAYES, **settings)
        generator = np.random.default_rng(seed)
        draws = joint_draws(generator, result)
        result["bands"] = bands(generator, shape.curve, likelihood, draws, span.window)
        add_monthly_groups(generator, result, shape.curve, likelihood, span.window)
        add_smoothed_maximum(generator, result, shape.curve, likelihood, span.minimum)
        result.attrs |= {"shape": shape.name, "likelihood": likelihood} | span.maximum
    result.attrs |= provenance(monthly, span.window, seed, span.cautions) | span.attrs
    return result


def compare(
    monthly: pd.DataFrame,
    cycle: int | None = None,
    *,
    start: str | date | None = None,
    end: str | date | None = None,
    shapes: str | Shape | Sequence[str | Shape] = tuple(SHAPES),
    likelihoods: str | Sequence[str] = "ar",
    models: Mapping[str, Model] | None = None,
    live: int = 1024,
    seed: int = 0,
    progress: bool = False,
) -> xr.DataTree:
    """The evidence of each shape under each likelihood, and of `models` of your own, as in `fit`.

    Args:
        monthly: The table that `data.monthly` returns.
        cycle: The cycle's number, from 1 to the current one.
        start: The first month, such as "1954-04", in place of `cycle`.
        end: The last month.
        shapes: Names of `SHAPES`, or shapes of your own.
        likelihoods: Those to pair with each shape. "poisson" compares only with itself.
        models: NumPyro models `model(t, y)`, by name.
        live: Live points of nested sampling. Four times as many halve the error.
        seed: Decides every random draw.
        progress: Whether to show progress bars.

    Returns:
        A DataTree whose group `evidence` lists the models, best first, with log Bayes factors
            against the best. Names that start with `wide_` hold the same under priors of twice
            the spread. Posteriors are in `models`.

    Raises:
        InputError: If the months cannot be used, or the models cannot be compared.
    """
    span, models = choose_span(monthly, cycle, start, end), models or {}
    shapes = [shapes] if isinstance(shapes, str | Shape) else shapes
    likelihoods = [likelihoods] if isinstance(likelihoods, str) else likelihoods
    if "poisson" in likelihoods and (len(set(likelihoods)) > 1 or models):
        raise InputError(
            "the Poisson likelihood of a square root is not a normalised density, "
            "so its evidence cannot be compared with another likelihood's"
        )
    rivals: dict[str, tuple[Callable[..., object], *tuple[object, ...]]] = {}

    def enter(name: str, model: Callable[..., object], *arguments: object) -> None:
        if name in rivals:
            raise InputError(f"two models are called {name!r}")
        if not name.strip(".") or "/" in name:  # it names a group of the result
            raise InputError(f"a model needs a name without a slash, not {name!r}")
        rivals[name] = model, *arguments

    for shape in dict.fromkeys(map(find_shape, shapes)):
        for likelihood in dict.fromkeys(likelihoods):
            name = shape.name if len(set(likelihoods)) == 1 else f"{shape.name}+{likelihood}"
            enter(name, cycle_model, *_arguments(span, shape, likelihood, {}))
    for name, model in models.items():
        enter(name, model, *span.known())
    if len(rivals) < 2:
        raise InputError("a comparison needs at least two models")

    fits, rows = {}, {}
    nested = partial(bayes.nested, live=live, extra_groups=())
    for index, (name, rival) in enumerate(rivals.items()):
        keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), index))
        labels = (name, f"{name}, wider priors") if progress else (None, None)
        fits[f"models/{name}"] = usual = nested(keys[0], *rival, progress=labels[0])
        wide = nested(keys[1], *rival, widen=WIDENING, progress=labels[1])
        rows[name] = [
            run.attrs[item] for run in (usual, wide) for item in ("log_evidence", "log_evidence_se")
        ]
    result = xr.DataTree.from_dict({"evidence": _bayes_factors(rows).to_xarray(), **fits})
    result.attrs = provenance(monthly, span.window, seed, span.cautions) | span.attrs
    return result


def _bayes_factors(rows: dict[str, list[float]]) -> pd.DataFrame:
    columns = pd.Index(["log_evidence", "se", "wide_log_evidence", "wide_se"])
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), object, name="model"), columns)
    table = table.sort_values("log_evidence", ascending=False)
    for priors in ("", "wide_"):
        evidence, error = table[f"{priors}log_evidence"], table[f"{priors}se"]
        table[f"{priors}log_bayes_factor"] = evidence - evidence.iloc[0]
        table[f"{priors}bayes_factor"] = np.exp(evidence - evidence.iloc[0])
        table[f"{priors}log_bayes_factor_se"] = [0, *np.hypot(error.iloc[1:], error.iloc[0])]
    return table


def _arguments(
    span: Span, shape: Shape, likelihood: str, priors: GivenPriors
) -> tuple[Shape, str, Priors, Months]:
    """The arguments of `cycle_model`."""
    chosen = choose_priors(shape, likelihood, span.minimum, priors)
    return shape, likelihood, chosen, pack(*roots(span.window))
