"""Names for the pytrees that the engine passes about. JAX has no narrower type for them."""

from typing import Any

from jax import Array

type Params = Any  # the user's parameters, on their natural scale
type Position = dict[str, Array]  # the free ones by dotted name, on the unconstrained scale
type State = Any  # of one particle, or with a first axis, of a swarm
type Inputs = dict[str, Array]  # the covariates at one time, which is `t`
type Datum = Any  # an array or a dict of arrays; with a first axis, a series
type Law = Any  # what `observe` returns: a distribution, an `Observation`, or a dict of them
type Inherited = Any  # what a particle inherits with its state, such as its own parameters
type MethodState = Any  # what an iterative method carries from one iteration to the next
type Row = Any  # what it records of one iteration; with a first axis, its trace
type Optimizer = Any  # anything with optax's `init` and `update`
type Tree = Any  # any other pytree of arrays
type Table = Any  # times or values as users hold them: lists, arrays, or pandas objects
