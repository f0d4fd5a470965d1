"""How a checkpoint knows its run: by the key, the starts, the settings and the model.

A model is known by what its functions trace to, with each draw left as a blank, so our generator
and samplers play no part. Other software may trace the same model differently, and format 1 stored
no trace. Then a trial must agree instead, within its Monte Carlo error.
"""

import copy
import dataclasses
import hashlib
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpyro.distributions import Distribution

from maunder._jax.compiling import jit
from maunder._jax.programs import Program, opaque
from maunder.pomp._check import Arguments, TracedModel
from maunder.pomp._distributions import StreamDistribution
from maunder.pomp._draw import Draw
from maunder.pomp._faults import Watch
from maunder.pomp._gradient import descent_step
from maunder.pomp._iterate import Method
from maunder.pomp._model import Observation
from maunder.pomp._numpyro import native
from maunder.pomp._parameters import supports, unconstrain
from maunder.pomp._process import Process
from maunder.pomp._trees import copies, floats_as, named_leaves, pick

_TRIAL_PATHS, _TRIALS = 256, 8
_TRIAL_STEPS = 10_000

type Identity = Mapping[str, np.ndarray]


def identify(key: Array, method: Method, starts: Any) -> Identity:
    found = _settings(key, method, starts, np.float64)
    found |= dict(program=_program(method, pick(starts, 0)), software=_software())
    return {name: np.asarray(part) for name, part in found.items()} | dict(
        model=_trial(method, starts).mean(axis=(0, 1))
    )


def difference(stored: Identity, now: Identity, key: Array, method: Method, starts: Any) -> str:
    """The name of what the `stored` run had otherwise, or nothing."""
    given = now
    if "program" not in stored:  # format 1, whose precision was JAX's
        dtype = stored["model"].dtype
        model = copy.copy(method.model)
        object.__setattr__(model, "precision", "single" if dtype == np.float32 else "double")
        method, starts = copy.copy(method), floats_as(starts, dtype)
        object.__setattr__(method, "model", model)
        given = _settings(key, method, starts, dtype)
    for name in [name for name in given if name not in ("program", "software", "model")]:
        if not _agree(stored.get(name), np.asarray(given[name])):
            return name
    if stored.get("program") == now["program"]:
        return ""
    if stored.get("software") == now["software"]:
        return "model"
    paths = np.asarray(_trial(method, starts))
    mean, se = paths.mean(axis=(0, 1)), np.sqrt(paths.var(0, ddof=1).mean(0) / _TRIAL_PATHS)
    if mean.shape != stored["model"].shape:
        return "model"
    # A state that never left zero may have done so, rarely, in the stored trial.
    agrees = (abs(stored["model"] - mean) <= 7 * se + 1e-4 * mean) | (mean == 0)
    return "" if agrees.all() else "model"


def _settings(key: Array, method: Method, starts: Any, dtype: Any) -> dict[str, Any]:
    given = {field.name: getattr(method, field.name) for field in dataclasses.fields(method)}
    given |= dict(data=method.data.grid, key=jax.random.key_data(key), starts=starts)
    del given["model"]
    found: dict[str, Any] = {"method": type(method).__name__}
    for name, value in given.items():
        if isinstance(value, optax.GradientTransformation):
            with jax.enable_x64(dtype == np.float64):
                found[name] = _optimizer_trial(value)
        else:
            found[name] = _digest(value)
    return found


def _agree(stored: np.ndarray | None, expected: np.ndarray) -> bool:
    if stored is None or stored.shape != expected.shape:
        return False
    if expected.dtype.kind == "U":
        return bool(stored == expected)
    # Another machine rounds differently.
    return np.allclose(stored, expected, rtol=1e-4, equal_nan=True)


def _digest(value: Any) -> str:
    digest = hashlib.sha256()
    for name, leaf in named_leaves(value, lambda part: isinstance(part, Distribution)).items():
        # By name, because the order of a distribution's leaves differs between processes.
        if isinstance(leaf, Distribution):
            fields = {field: vars(leaf).get(field) for field in leaf.gather_pytree_data_fields()}
            leaf = type(leaf).__name__ + _digest(fields)
        array = np.asarray(leaf)
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _software() -> str:
    """All that decides what a model traces to, besides the model."""
    package = Path(__file__).parents[1]
    sources = sorted([*package.glob("pomp/**/*.py"), *package.glob("_jax/*.py")])
    code = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return " ".join([*map(version, ("jax", "numpyro", "equinox")), code])


class _Blanks(Draw):
    """Draws that show only what was asked for."""

    def _sample(self, law: Distribution, shape: tuple[int, ...]) -> Array:
        if not isinstance(law, StreamDistribution):
            return jnp.asarray(law.expand(shape).sample(self.key()))
        return _blank(
            law, jax.ShapeDtypeStruct((*shape, *law.event_shape), self._dtype), self.key()
        )

    def key(self) -> Array:
        self._count += 1
        words = opaque(f"key {self._count}", jax.ShapeDtypeStruct((2,), jnp.uint32))
        return jax.random.wrap_key_data(words, impl="threefry2x32")


def _blank(law: StreamDistribution, like: Any, given: Array) -> Array:
    return opaque(
        type(law).__name__, like, given, *(vars(law)[name] for name in law.arg_constraints)
    )


def _program(method: Method, p: Any) -> str:
    model, data = method.model, pick(method.data, 0) if method.data.stacked else method.data
    grid = data.grid.astype(model.dtype)
    support = supports(model, p)

    def density(law: Any, y: Any) -> Any:
        if isinstance(law, Observation):
            return law.log_density(y)
        if isinstance(law, Mapping) or isinstance(y, Mapping):
            return {
                name: density(law[name] if isinstance(law, Mapping) else law, y[name]) for name in y
            }
        law = native(law, model.dtype)
        return _blank(law, y, y) if isinstance(law, StreamDistribution) else law.log_prob(y)

    def everything(given: Arguments) -> Any:
        draw = _Blanks(None, Watch([""], model.dtype), "")
        return (
            model.init(draw, *copies(given.p, given.u)),
            model.step(draw, *copies(given.x, given.p, given.u), given.dt),
            density(model.observe(*copies(given.x, given.p, given.u)), given.y),
            unconstrain(support, given.p, support),
        )

    given = TracedModel(model, p, grid).given
    given = given._replace(stream=None, dt=grid.step_size[0], y=pick(grid.y, 0))
    program = Program(everything, [given], list(named_leaves(given)))
    return f"{program.digest()} {model.precision} {sorted(model.reset)}"


@jit
def _trial(method: Method, starts: Any) -> Array:
    """By [trial, path]: sums along unfiltered paths from all the starts, of each state, the
    densities and the transformed parameters."""
    data = pick(method.data, 0) if method.data.stacked else method.data
    process = Process(jax.random.key(0), method.model, pick(starts, 0), data)

    def size(x: Array) -> Array:
        return jnp.nan_to_num(jnp.arcsinh(jnp.abs(x).astype(process.dtype)), posinf=0).sum()

    def path(lane: Array) -> Any:
        p = pick(starts, lane % _TRIAL_PATHS % len(jax.tree.leaves(starts)[0]))

        def interval(x: Any, n: Array) -> Any:
            x = process.advance(n, lane, x, p).value
            return x, jax.tree.map(size, (x, process.weigh(n, x, p)[0]))

        _, sizes = jax.lax.scan(interval, process.start(lane, p).value, jnp.arange(len(data)))
        position = unconstrain(supports(method.model, p), p, method.free(p))
        return jnp.stack(
            [part.sum() for part in jax.tree.leaves((sizes, jax.tree.map(size, position)))]
        )

    return jax.vmap(path)(jnp.arange(_TRIALS * _TRIAL_PATHS)).reshape(_TRIALS, _TRIAL_PATHS, -1)


@jit
def _optimizer_trial(optimizer: optax.GradientTransformation) -> Array:
    """The optimiser's steps from one point of a parabola, again and again: its whole schedule."""
    start = jnp.array([0.0, 1.0])

    def step(state: Any, _: None) -> tuple[Any, Array]:
        position, state, _ = descent_step(
            optimizer, lambda z: (jnp.sum((z - 3) ** 2), ()), start, state
        )
        return state, position - start

    _, moves = jax.lax.scan(step, optimizer.init(start), length=_TRIAL_STEPS)
    return moves.reshape(100, -1, 2).sum(axis=1)
