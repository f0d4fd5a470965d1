"""The engine's results with named dimensions."""

import warnings
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd
import xarray as xr

from maunder import pomp
from maunder.errors import InputError

type Groups = dict[str, xr.Dataset]

_RHAT_LIMIT = 1.01
_ESS_LIMIT = 400
_OF_PARAMETERS = ("params", "start", "trace", "maximum", "posterior", "warmup_posterior")
_BY_UNIT = ("unit", "observation")


def to_datatree(result: Any, data: pomp.Data | pomp.Panel | None = None) -> xr.DataTree:
    """Label a result of `maunder.pomp`, for plots, ArviZ and saving.

    Chains that have not converged give a warning.

    Args:
        result: Single or stacked.
        data: With them, times and a panel's units get their labels, and the tree holds
            `observed_data`.

    Returns:
        A tree with a group for each part of the result.

    Examples:
        >>> tree = results.to_datatree(pomp.pfilter(key, model, p, data, 1000), data)
        >>> results.to_dataframe(tree, "filter")
    """
    if type(result) not in _CONVERTERS:
        raise InputError(f"a {type(result).__name__} is not a result of maunder.pomp")
    groups = _CONVERTERS[type(result)](jax.device_get(result))
    if isinstance(data, pomp.Panel):
        groups = _with_units(groups, data)
    elif data is not None:
        groups = _with_times(groups, data)
    tree = xr.DataTree.from_dict(groups)
    tree.attrs["kind"] = type(result).__name__
    return tree


def to_dataframe(result: Any, group: str | None = None) -> pd.DataFrame:
    """One group of a result as a table.

    Args:
        result: A tree, or a result of `maunder.pomp`.
        group: By default the first.

    Returns:
        A row for each point, with dimensions and variables as columns. An array-valued variable
        gives `name[0]`, `name[1]`, ..., and a specific parameter `name[London]`, `name[Leeds]`, ...
    """
    tree = result if isinstance(result, xr.DataTree) else to_datatree(result)
    group = group or next(iter(tree.children))
    if group.split("/")[0] not in tree.children:
        raise InputError(f"there is no group {group!r}, only {', '.join(tree.children)}")
    columns = {}
    for name, variable in tree[group].data_vars.items():
        own = [dim for dim in variable.dims if str(dim).startswith(f"{name}_dim_")]
        own = ["unit"] * (group in _OF_PARAMETERS and "unit" in variable.dims) + own
        for index in np.ndindex(*(variable.sizes[dim] for dim in own)):
            place = (str(variable[dim].values[i]) for dim, i in zip(own, index, strict=True))
            label = f"{name}[{', '.join(place)}]" if own else name
            columns[label] = variable.isel(dict(zip(own, index, strict=True)), drop=True)
    table = xr.Dataset(columns)
    order = list(dict.fromkeys(dim for column in columns.values() for dim in column.dims))
    if not order:
        return pd.DataFrame({name: [column.item()] for name, column in columns.items()})
    rows = table.to_dataframe(order).reset_index()
    # A unit that is shorter than the longest has no time in the rows that fill it up.
    return rows.dropna(subset="time", ignore_index=True) if "time" in rows else rows


def _with_times(groups: Groups, data: pomp.Data) -> Groups:
    if data.stacked:
        raise InputError("give the data of one series, or a Panel, not stacked ones")
    if data.y is not None:
        groups["observed_data"] = _dataset(data.y, ["time"], "y")
    for name, group in groups.items():
        if group.sizes.get("time", len(data)) != len(data):
            lengths = f"{group.sizes['time']} times, but the data have {len(data)}"
            raise InputError(f"the result has {lengths}")
        groups[name] = group.assign_coords(time=data.index) if "time" in group.dims else group
    return groups


def _with_units(groups: Groups, panel: pomp.Panel) -> Groups:
    """Units may differ in their times, so these are a coordinate by unit and observation."""
    units = [panel[name] for name in panel]
    times = _filled([data.index for data in units], 0)
    if units[0].y is not None:
        groups["observed_data"] = _dataset(_filled([data.y for data in units], 0), _BY_UNIT, "y")
    for name, group in groups.items():
        for leaf in group.data_vars if name in _OF_PARAMETERS else ():
            if any(f"{leaf}.".startswith(f"{own}.") for own in panel.specific):
                group[leaf] = group[leaf].rename({f"{leaf}_dim_0": "unit"})
        for dim, size in zip(_BY_UNIT, times.shape, strict=True):
            if group.sizes.get(dim, size) != size:
                raise InputError(f"the result has {group.sizes[dim]} {dim}s, but the panel {size}")
        if "unit" in group.dims:
            group = group.assign_coords(unit=list(map(str, panel)))
        if "observation" in group.dims:
            group = group.assign_coords(time=(_BY_UNIT, times))
        groups[name] = group
    return groups


def _filled(units: Sequence[Any], axis: int) -> Any:
    """Stacked on a new `axis`, with missing values after the end of the shorter ones."""

    def stack(*parts: np.ndarray) -> np.ndarray:
        series = [xr.Variable([f"{i}" for i in range(part.ndim)], part) for part in parts]
        longest = max(part.shape[axis] for part in parts)
        filled = [one.pad({f"{axis}": (0, longest - one.shape[axis])}) for one in series]
        return np.stack([one.values for one in filled], axis)

    return jax.tree.map(stack, *units)


def _dataset(tree: Any, dims: Sequence[str], unnamed: str = "x") -> xr.Dataset:
    """Each leaf as a variable, with `dims` first and then dimensions of its own."""
    variables = {}
    for name, leaf in pomp.named_leaves(tree).items():
        # A variable named as a dimension would be taken for its labels.
        name = f"{name}_" if name in dims else name or unnamed
        own = [f"{name}_dim_{i}" for i in range(np.ndim(leaf) - len(dims))]
        variables[name] = ([*dims, *own], leaf)
    dataset = xr.Dataset(variables)
    counted = (dim for dim in dims if dim != "time")
    return dataset.assign_coords({dim: np.arange(dataset.sizes[dim]) for dim in counted})


def _stacked(result: Any) -> Any:
    """A single result as a stack of one."""
    if result.failure.time.ndim:
        return result
    return jax.tree.map(lambda leaf: leaf[None], result)


def _filter(run: pomp.FilterResult) -> Groups:
    outer = ["replicate"] if run.loglik.ndim else []
    series = _dataset(dict(cond_loglik=run.cond_loglik, ess=run.ess), [*outer, "time"])
    totals = _dataset(dict(loglik=run.loglik, collapse_time=run.collapse_time), outer)
    groups = {"filter": series.assign(totals)}
    if run.by_block is not None and run.by_block.shape[-1] > 1:
        groups["by_block"] = _dataset(run.by_block, [*outer, "time", "block"], "cond_loglik")
    if isinstance(run.saved, pomp.StateSummaries):
        for name, summary in run.saved._asdict().items():
            groups[f"{name}_mean"] = _dataset(summary.mean, [*outer, "time"])
            if summary.levels:
                quantiles = _dataset(summary.quantiles, [*outer, "time", "quantile"])
                groups[f"{name}_quantiles"] = quantiles.assign_coords(quantile=list(summary.levels))
    elif run.saved is not None:
        groups["saved"] = _dataset(run.saved, [*outer, "time"])
    return groups


def _fit(fit: pomp.Fit) -> Groups:
    fit = _stacked(fit)
    steps, counted = ["search", "iteration"], np.arange(1, fit.trace.loglik.shape[1] + 1)
    groups = {
        "params": _dataset(fit.params, ["search"]),
        "start": _dataset(fit.start, ["search"]),
        "outcome": _dataset(fit.kept_start, ["search"], "kept_start"),
        "trace": _dataset(fit.trace.params, steps).assign_coords(iteration=counted),
        "trace_stats": _dataset(fit.trace.loglik, steps, "loglik").assign_coords(iteration=counted),
    }
    if fit.ess is not None:
        last_pass = dict(cond_loglik=fit.cond_loglik, ess=fit.ess)
        within = _BY_UNIT if fit.ess.ndim == 3 else ["time"]
        groups["filter"] = _dataset(last_pass, ["search", *within])
    return groups


def _maximum(top: pomp.Maximum) -> Groups:
    totals = _dataset(dict(loglik=top.loglik, se=top.se), [])
    groups = {"maximum": _dataset(top.params, []), "likelihood": totals} | _fit(top.searches)
    return groups | {
        "scores": _dataset(top.scores, ["search"]),
        "finalists": _dataset(top.finalists, ["finalist"]),
    }


def _estimate(estimate: pomp.Estimate) -> Groups:
    return {"likelihood": _dataset(estimate, ["search"] if estimate.loglik.ndim else [])}


def _panel_estimate(estimate: pomp.PanelEstimate) -> Groups:
    outer = ["search"] if estimate.loglik.ndim else []
    units = _dataset(estimate.by_unit, [*outer, "unit"])
    return _estimate(pomp.Estimate(*estimate)) | {
        "by_unit": units.assign_coords(unit=list(map(str, estimate.units)))
    }


def _simulation(simulation: pomp.Simulation) -> Groups:
    if simulation.paths and simulation.failure.time.ndim:
        raise InputError("these are several sets of paths; take one with pomp.pick")
    simulation = _stacked(simulation) if simulation.paths is None else simulation
    if units := simulation.units:
        y, states = ([x[unit] for unit in units] for x in (simulation.y, simulation.states))
        names = dict(unit=list(map(str, units)))
        return {
            "simulated": _dataset(_filled(y, 1), ["path", *_BY_UNIT], "y").assign_coords(names),
            "states": _dataset(_filled(states, 1), ["path", *_BY_UNIT]).assign_coords(names),
        }
    return {
        "simulated": _dataset(simulation.y, ["path", "time"], "y"),
        "states": _dataset(simulation.states, ["path", "time"]),
    }


def _trajectories(paths: pomp.Trajectories) -> Groups:
    return {
        "states": _dataset(paths.states, ["path", "time"]),
        "weights": _dataset(paths.weights, ["path"], "weight"),
        "smoothed_mean": _dataset(jax.device_get(paths.mean), ["time"]),
    }


def _chain(chain: pomp.Chain) -> Groups:
    import arviz_stats  # slow to import, and only chains need it

    chain = _stacked(chain)
    whole = np.flatnonzero(~chain.failure.happened)
    groups = {}
    for prefix, draws in (("", chain.draws), ("warmup_", chain.warmup)):
        stats = dict(loglik=draws.loglik, accepted=draws.accepted)
        for name, values in (("posterior", draws.params), ("sample_stats", stats)):
            groups[prefix + name] = _dataset(values, ["chain", "draw"]).sel(chain=whole)
    posterior = groups["posterior"]
    # Halves stand in for chains where there is only one.
    half = posterior.sizes["draw"] // 2
    parts = [posterior.isel(draw=slice(i, i + half)).drop_vars("draw") for i in (0, half)]
    compared = posterior if len(whole) > 1 else xr.concat(parts, "chain")
    rhat = np.max([v.values.max() for v in arviz_stats.rhat(compared).data_vars.values()])
    ess = np.min([v.values.min() for v in arviz_stats.ess(posterior).data_vars.values()])
    posterior.attrs |= {"max_rhat": rhat, "min_ess": ess}
    if not (rhat < _RHAT_LIMIT and ess >= _ESS_LIMIT):
        message = (
            f"the chains have not converged (R-hat {rhat:.3f}, ESS {ess:.0f}); run them longer"
        )
        warnings.warn(message, stacklevel=3)
    return groups


def _probes(found: pomp.Probes) -> Groups:
    if found.loglik.ndim:
        raise InputError("these are several sets of probes; take one with pomp.pick")
    names = dict(probe=list(found.names))
    by_probe = _dataset(dict(observed=found.observed, p_value=found.p_values), ["probe"])
    each = _dataset(found.simulated, ["path", "probe"], "simulated")
    return {
        "probes": by_probe.assign_coords(names),
        "simulated_probes": each.assign_coords(names),
        "likelihood": _dataset(found.loglik, [], "loglik"),
    }


def _profile(profile: pomp.Profile) -> Groups:
    points = _dataset(dict(loglik=profile.loglik, se=profile.se), ["value"])
    return {
        "profile": points.assign_coords(value=profile.values).assign_attrs(parameter=profile.name),
        "params": _dataset(profile.params, ["value"]).assign_coords(value=profile.values),
    } | _interval_if_any(profile)


def _interval_if_any(profile: pomp.Profile) -> Groups:
    try:
        return _interval(profile.interval())
    except InputError as too_few_points:
        warnings.warn(f"no interval: {too_few_points}", stacklevel=4)
        return {}


def _interval(interval: pomp.Interval) -> Groups:
    facts = interval._asdict()
    curve = xr.Dataset({"smooth": ("grid", facts.pop("smooth"))}, {"grid": facts.pop("grid")})
    return {"interval": curve.assign_attrs(facts)}


def _kalman(run: pomp.KalmanFilterResult | pomp.KalmanSmootherResult) -> Groups:
    outer = ["replicate"] if run.loglik.ndim else []
    series = run._asdict()
    total = _dataset(series.pop("loglik"), outer, "loglik")
    return {"kalman": _dataset(series, [*outer, "time"]).assign(total)}


_CONVERTERS: dict[type, Any] = {
    pomp.FilterResult: _filter,
    pomp.Fit: _fit,
    pomp.Maximum: _maximum,
    pomp.Estimate: _estimate,
    pomp.PanelEstimate: _panel_estimate,
    pomp.Simulation: _simulation,
    pomp.Trajectories: _trajectories,
    pomp.Chain: _chain,
    pomp.Probes: _probes,
    pomp.Profile: _profile,
    pomp.Interval: _interval,
    pomp.KalmanFilterResult: _kalman,
    pomp.KalmanSmootherResult: _kalman,
}
