"""A learned guide at work: it moves each draw towards the data, and looks ahead.

Each uniform of a step is written as a normal score. The guide draws that score about a mean that
is linear in the particle's features, and weighs for the change. Its look-ahead is quadratic in
them. Both level off far from where they were learned, where a line or a parabola would starve the
rare particles that turn out to matter. Any such guide leaves the likelihood unbiased.

It works in float32, for speed: whatever that rounds it to is a guide as valid as any.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import erfc
from jax.typing import DTypeLike

from maunder.errors import InputError
from maunder.pomp._model.data import Data
from maunder.pomp._model.process import Process
from maunder.pomp._model.traced import Arguments, Outcome, slots_of
from maunder.pomp._random.noise import split
from maunder.pomp._random.normal import upper_normal_score
from maunder.pomp._trees import resized
from maunder.pomp._types import Params, State, Tree

_MISMATCH = "the guide was learned for another model, or for other times"

type Features = list[Array]  # a vector for each state that differs between particles


class Tilts(NamedTuple):
    """By step. A score has the mean `shift + gain @ (features - centre)`, and the sd `scale`."""

    centre: Array
    shift: Array
    gain: Array
    scale: Array


class Quadratic(NamedTuple):
    """`slope @ d - d @ curvature @ d / 2`, where `d = features - centre`."""

    centre: Array
    slope: Array
    curvature: Array

    def about(self, centre: Array) -> "Quadratic":
        return Quadratic(
            centre, self.slope - self.curvature @ (centre - self.centre), self.curvature
        )


class Steering(NamedTuple):
    rooted: Array  # for each feature, whether it is the square root of its state
    tilts: Tilts
    ahead: Quadratic  # by observation
    spare: Array  # the share of particles that is kept for unusual states
    bold: Array  # whether the model is so nearly linear that the guide need not level off

    @staticmethod
    def none(process: Process) -> "Steering":
        """One that leaves the filter as it is."""
        d = sum(leaf.size for leaf in moving(process, process.traced.state))
        k = sum(slot.size for slot in slots_of(process.traced.step))
        steps, count = len(process.grid.at_steps["t"]), len(process.data)
        shapes = (steps, d), (steps, k), (steps, k, d), (count, d), (count, d, d)
        centre, shift, gain, slope, curvature = (jnp.zeros(shape, jnp.float32) for shape in shapes)
        tilts, ahead = Tilts(centre, shift, gain, shift + 1), Quadratic(slope, slope, curvature)
        return Steering(
            jnp.zeros(d, bool), tilts, ahead, jnp.zeros((), jnp.float32), jnp.zeros((), bool)
        )

    def following(self, data: Data, other: Data) -> "Steering":
        axis = int(data.stacked)

        def with_rows(tree: Tree, old: int, new: int) -> Tree:
            if any(leaf.shape[axis] != old for leaf in tree):
                raise InputError(_MISMATCH)
            return jax.tree.map(
                lambda leaf: resized(leaf, (*leaf.shape[:axis], new, *leaf.shape[axis + 1 :])), tree
            )

        return self._replace(
            tilts=with_rows(self.tilts, data.step_rows, other.step_rows),
            ahead=with_rows(self.ahead, len(data), len(other)),
        )

    def features(self, process: Process, x: State) -> Features:
        values = [
            leaf.ravel().astype(jnp.float32) for leaf in lax.stop_gradient(moving(process, x))
        ]
        return lax.optimization_barrier(
            [
                jnp.where(rooted, jnp.sqrt(jnp.abs(value)), value)
                for rooted, value in zip(_like(values, self.rooted), values, strict=True)
            ]
        )

    def propose(self, process: Process, n: Array, i: Array, given: Arguments) -> Outcome:
        """The model's own step on tilted scores. Its trail is the features and those scores."""
        if jax.tree.map(jnp.shape, self) != jax.tree.map(
            jnp.shape, jax.eval_shape(lambda: self.none(process))
        ):
            raise InputError(_MISMATCH)
        slots, features = slots_of(process.traced.step), self.features(process, given.x)
        centre, shift, gain, scale = (part[i] for part in self.tilts)
        scale, reach = jnp.where(self.bold, scale, 1), jnp.where(self.bold, 30, 1)
        scores, log_weight = [], jnp.log(scale).sum()
        for u, mean, slopes, sd in zip(
            process.spread(given.stream, slots, jnp.float32),
            *(split(part, slots) for part in (shift, gain, scale)),
            strict=True,
        ):
            plain = lax.optimization_barrier(upper_normal_score(u))
            pull = _dot(slopes, features, centre)
            pull = jnp.where(jnp.abs(pull) < 1e6, pull * lax.rsqrt(1 + (pull / reach) ** 2), 0)
            scores.append(z := lax.optimization_barrier(mean + pull + sd * plain))
            log_weight += jnp.sum((plain - z) * (plain + z)) / 2
        noise = [
            _upper_tail(z, process.dtype) if slot.kind == "uniform" else z.astype(process.dtype)
            for slot, z in zip(slots, scores, strict=True)
        ]
        moved = process.traced.run("step", process.traced.step, given, noise)
        return moved._replace(log_weight=log_weight.astype(process.dtype), trail=(features, scores))

    def guess(self, process: Process, n: Array, x: State, p: Params) -> Array:
        centre, slope, curvature = (part[n] for part in self.ahead)
        features = self.features(process, x)
        value = _dot(slope, features, centre)
        for part, mean, rows in zip(
            features, _like(features, centre), _like(features, curvature), strict=True
        ):
            value -= jnp.sum((part - mean) * _dot(rows, features, centre)) / 2
        tail = jnp.where(self.bold, 100, 4)  # falls as a Student t's does
        value = jnp.where(value < 0, -tail * jnp.log1p(-value / tail), value)
        return jnp.where(jnp.isfinite(value), value, 0).astype(process.dtype)

    def favour(self, process: Process, states: State, weights: Array) -> Array:
        """For particles far from the swarm's mean. However rare a kind is, it keeps some of them.

        The guide knows only the likeliest course of events. Another may yet explain later data.
        """
        features = jax.vmap(lambda x: self.features(process, x), out_axes=1)(states)
        share, distance = weights.astype(jnp.float32), jnp.zeros((), jnp.float32)
        for part in features:
            squares = (part - (part @ share)[:, None]) ** 2
            distance += (1 / (squares @ share + 1e-30)) @ squares
        favour = 1 + self.spare / len(self.rooted) * distance
        return jnp.where(favour < 1e30, favour, 1).astype(process.dtype)


def moving(process: Process, x: State) -> list[Array]:
    return jax.tree.leaves(eqx.filter(x, process.traced.random_states()))


def _like(features: Features, array: Array) -> list[Array]:
    return split(array, features)  # type: ignore[arg-type]


def _dot(weights: Array, features: Features, centre: Array) -> Array:
    """Over the last axis, state by state: stacking a swarm's features would cost more than this."""
    columns = _like(features, jnp.moveaxis(weights, -1, 0))
    return sum(
        jnp.sum(jnp.moveaxis(column, 0, -1) * (part - mean), axis=-1)
        for column, part, mean in zip(columns, features, _like(features, centre), strict=True)
    )  # type: ignore[return-value]


def _upper_tail(z: Array, dtype: DTypeLike) -> Array:
    tail = lax.optimization_barrier(jnp.maximum(erfc(jnp.abs(z) * 0.5**0.5) / 2, 2.0**-62))
    rest = jnp.minimum(1 - tail.astype(dtype), 1 - jnp.finfo(dtype).epsneg)
    return lax.optimization_barrier(jnp.where(z > 0, tail.astype(dtype), rest))
