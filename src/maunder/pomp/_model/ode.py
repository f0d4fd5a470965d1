"""A model's step as the solution of an ordinary differential equation."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from maunder.errors import InputError
from maunder.pomp._random.draw import Draw
from maunder.pomp._trees import copies, named_leaves
from maunder.pomp._types import Inputs, Params, State

_UNSOLVED = (
    "the ODE solver gave up after {value} steps"
    "; look for a derivative that is NaN or explodes, or give a shorter dt or a stiff solver"
)


def ode(
    derivative: Callable[[State, Params, Inputs], State],
    *,
    rtol: float = 1e-6,
    atol: float = 1e-8,
    solver: Any = None,
    most_steps: int = 4096,
) -> Callable[[Draw, State, Params, Inputs, Array], State]:
    """A model's `step` that solves dx/dt = `derivative(x, p, u)` by diffrax, in adaptive steps.

    Within one of the data's steps `u["t"]` runs on, and the covariates are held.

    Args:
        derivative: Returns each state's rate of change, in the shape of `x`.
        rtol: The relative tolerance.
        atol: The absolute tolerance.
        solver: Any of diffrax's that estimates its error; by default `Tsit5()`.
        most_steps: Of the solver, within one of the data's. To need more is an error.

    Returns:
        A function to give as a `Model`'s `step`.

    Examples:
        >>> logistic = pomp.ode(lambda x, p, u: p["r"] * x * (1 - x))
    """

    def field(elapsed: Array, x: State, given: tuple[Params, Inputs]) -> State:
        x, p, u = copies(x, *given)
        slopes = derivative(*copies(x), p, u | dict(t=u["t"] + elapsed))
        if named_leaves(slopes).keys() != named_leaves(x).keys():
            theirs, ours = (", ".join(named_leaves(tree)) or "one array" for tree in (slopes, x))
            raise InputError(f"the derivative is of {theirs}, but the state has {ours}")
        return jax.tree.map(lambda a, slope: jnp.zeros_like(a) + slope, x, slopes)

    def step(draw: Draw, x: State, p: Params, u: Inputs, dt: Array) -> State:
        import diffrax  # slow to import

        x = jax.tree.map(lambda leaf: jnp.asarray(leaf, dt.dtype), x)
        jax.eval_shape(field, dt, x, (p, u))  # diffrax would bury the model's mistakes in its own
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(field),
            solver or diffrax.Tsit5(),
            jnp.zeros_like(dt),
            dt,
            None,
            x,
            (p, u),
            stepsize_controller=diffrax.PIDController(rtol, atol),
            max_steps=most_steps,
            throw=False,
        )
        solved = solution.result == diffrax.RESULTS.successful
        draw.watch.require(solved, solution.stats["num_steps"], _UNSOLVED, fatal=True)
        return jax.tree.map(lambda leaf: leaf[-1], solution.ys)

    return step
