"""The dry run: a model's functions are traced once, and its mistakes found before compiling."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.errors import ConcretizationTypeError, TracerArrayConversionError
from jax.typing import DTypeLike

from maunder._jax.platforms import keeping_draws
from maunder._jax.programs import Lookup, Program
from maunder.errors import InputError
from maunder.pomp._model import observe
from maunder.pomp._model.data import Grid
from maunder.pomp._model.model import Model
from maunder.pomp._model.parameters import supports
from maunder.pomp._random.draw import Draw, tangent_only
from maunder.pomp._random.faults import Fault, Watch
from maunder.pomp._random.noise import Slot
from maunder.pomp._random.stream import Stream
from maunder.pomp._trees import copies, covers, named_leaves, not_among, pick, select
from maunder.pomp._types import Datum, Params, State, Tree


class Arguments(NamedTuple):
    """What one of a model's functions may be given, for one particle."""

    p: Params
    u: dict[str, Array]
    x: State = None
    stream: Any = None
    dt: Any = None
    y: Datum = None


class Outcome(NamedTuple):
    """What one of them gives: a state, a datum or a log density."""

    value: Tree
    score: Array  # zero, with the gradient of the log probability of the discrete draws
    log_weight: Array  # of the model's law of the draws over the one that they came from
    fault: Fault
    trail: Tree = None  # whatever a proposal and the dynamics keep of the way there

    @staticmethod
    def plain(value: Tree, dtype: DTypeLike) -> "Outcome":
        return Outcome(value, jnp.zeros((), dtype), jnp.zeros((), dtype), Fault.none(dtype))

    def then(self, later: "Outcome") -> "Outcome":
        score, log_weight = (
            tangent_only(self.score + later.score),
            self.log_weight + later.log_weight,
        )
        return Outcome(later.value, score, log_weight, self.fault.or_later(later.fault))


class TracedModel:
    """A model's functions as programs from `Arguments` to an `Outcome`.

    Attributes:
        state: The shape and dtype of each of one particle's states.
        density: Of a datum. Without data, only the arguments of its distribution.
        causes: The sentences that faults refer to.
    """

    def __init__(self, model: Model, p: Params, grid: Grid) -> None:
        if grid.times.ndim != 1:
            raise InputError("these data are several series stacked; map over them with jax.vmap")
        supports(model, p)
        self.model, self.causes, self.has_counts = model, [""], False
        word: Any = jax.ShapeDtypeStruct((), jnp.uint32)
        given = Arguments(shapes(p), shapes(grid.at_start), stream=Stream(*[word] * 4))
        self._datum = jax.eval_shape(lambda y: pick(y, 0), grid.y)

        self.init = self.trace("init", self._init, given)
        self.state = shapes(self.init.result.value)
        select(model.reset, named_leaves(self.state), "reset")
        # A state typed as 0 becomes a float if the step makes it one, and may pass that on.
        while given.x != self.state:
            given = given._replace(x=self.state, dt=jax.ShapeDtypeStruct((), model.dtype))
            self.step = self.trace("step", self._step, given)
            self.state = shapes(self.step.result.value)
        self.given = given._replace(dt=None)
        self.density = self.trace(
            "observe", self._density, self.given._replace(stream=None, y=self._datum)
        )
        # Without data, the parameters of a hand-written density are never reached.
        if grid.y is not None:
            self._refuse_unknown(p)

    @cached_property
    def sample(self) -> Program:
        return self.trace("observe", self._sample, self.given)

    def run(
        self, name: str, program: Program, given: Arguments, noise: Sequence[Array] = ()
    ) -> Outcome:
        """One of the programs on its `noise`, with a fault if it reads beyond an array."""
        outcome, indices = keeping_draws(lambda given, noise: program(given, fill=noise))(
            given, noise
        )
        watch = Watch(self.causes, self.model.dtype)
        for lookup, index in zip(program.lookups, indices, strict=True):
            if not lookup.writes:
                index, inside = index_as_given(lookup, index)
                watch.require(inside, index, describe_lookup(name, lookup), fatal=True)
        return outcome._replace(fault=watch.fault.or_later(outcome.fault)) if indices else outcome

    def random_states(self) -> Tree:
        """For each state, whether it can differ between particles with the same parameters."""
        sources = self._state_sources(Program.sources)
        flags = [any(covers("stream", name) for name in found) for found in sources.values()]
        return jax.tree.unflatten(jax.tree.structure(self.state), flags)

    def without_gradient(self) -> list[str]:
        """The parameters whose effect a gradient misses: all of it, or that through rounding."""
        if self.density.result.value is None:
            return []
        scores = (program.smooth_sources().score for program in (self.init, self.step))
        reached = frozenset().union(self.density.smooth_sources().value, *scores)
        for name, sources in self._state_sources(Program.smooth_sources).items():
            reached |= sources if name in reached else set()
        through, smooth = (self.init.smooth_sources(*stops).value for stops in ([()], []))
        rounded = frozenset().union(
            *jax.tree.leaves(jax.tree.map(frozenset.difference, through, smooth))
        )
        names = named_leaves(dict(p=self.given.p))
        return [name[2:] for name in names if name not in reached - rounded]

    def _state_sources(self, sources: Callable[[Program], Outcome]) -> dict[str, frozenset[str]]:
        """What each state depends on, after any number of steps."""
        found, stepped = (named_leaves(dict(x=sources(f).value)) for f in (self.init, self.step))
        for _ in found:
            for name, direct in stepped.items():
                found[name] = found[name].union(direct, *(found.get(x, ()) for x in direct))
        return found

    def trace(self, name: str, function: Callable[..., Any], given: Arguments) -> Program:
        def call(given: Arguments) -> Outcome:
            watch = Watch(self.causes, self.model.dtype)
            draw = Draw(given.stream, watch, name)
            value = function(draw, copies(given)[0])
            self.has_counts |= draw.made_counts and name == "step"
            return Outcome(value, draw.score, jnp.zeros_like(draw.score), watch.fault)

        with _in_users_terms(name, given.x, given.p, given.u):
            return Program(call, [shapes(given)], list(named_leaves(given)))

    def _init(self, draw: Draw, given: Arguments) -> State:
        return _as_state(self.model.init(draw, given.p, given.u), self.model.dtype)

    def _step(self, draw: Draw, given: Arguments) -> State:
        moved = self.model.step(draw, given.x, given.p, given.u, given.dt)
        moved = _as_state(moved, self.model.dtype)
        _require_same_state(self.state, moved)
        return jax.tree.map(
            lambda old, new: new.astype(jnp.result_type(old, new)), self.state, moved
        )

    def _density(self, draw: Draw, given: Arguments) -> Any:
        law = self.model.observe(given.x, given.p, given.u)
        if given.y is None:
            return None
        return observe.log_density(law, given.y, draw.watch).astype(self.model.dtype)

    def _sample(self, draw: Draw, given: Arguments) -> Datum:
        return observe.sample(self.model.observe(given.x, given.p, given.u), draw, self._datum)

    def _refuse_unknown(self, p: Params) -> None:
        def read_by(*programs: Program) -> list[str]:
            read = {name[2:] for f in programs for name in f.reads if covers("p", name)}
            listed = select(self.model.support, named_leaves(p), "support")
            return [name for name in named_leaves(p) if name not in read | listed.keys()]

        if unknown := read_by(self.init, self.step, self.density):
            with suppress(InputError):  # the model need not have a sampler
                unknown = read_by(self.init, self.step, self.density, self.sample)
        if unknown:
            raise InputError(
                f"unknown parameter {unknown[0]}: the model neither reads nor lists it"
            )


def slots_of(program: Program) -> list[Slot]:
    return [Slot(blank["label"], blank["shape"]) for blank in program.blanks]


def index_as_given(lookup: Lookup, index: Array) -> tuple[Array, Array]:
    """The index before JAX counted a negative one from the end, and whether it is inside."""
    return jnp.where(index < 0, index - lookup.length, index), (index >= 0) & (index <= lookup.last)


def describe_lookup(function: str, lookup: Lookup) -> str:
    array = lookup.array.partition(".")[2] if lookup.array else ""
    return (
        f"{function} uses index {{value}} in {array or 'an array'}, of length {lookup.length}"
        "; indices start at 0, and jnp.clip keeps one inside"
    )


def _as_state(x: State, dtype: Any) -> State:
    if not jax.tree.leaves(x):
        raise InputError(f"init and step must return the state, not {x!r}")
    x = jax.tree.map(jnp.asarray, x)
    return jax.tree.map(
        lambda a: a.astype(dtype) if jnp.issubdtype(a.dtype, jnp.floating) else a, x
    )


def shapes(x: State) -> Tree:
    return jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype), x)


def _require_same_state(before: State, after: State) -> None:
    old, new = named_leaves(before), named_leaves(after)
    if lost := old.keys() - new.keys():
        raise InputError(f"step does not return the state {', '.join(sorted(lost))}")
    if added := new.keys() - old.keys():
        raise InputError(f"step returns the state {', '.join(sorted(added))}, but init does not")
    for name, value in new.items():
        if value.shape != old[name].shape:
            both = f"{old[name].shape} from init, but {value.shape} from step"
            raise InputError(f"state {name} has shape {both}")
    if jax.tree.map(jnp.shape, before) != jax.tree.map(jnp.shape, after):
        raise InputError("init and step must return the state in the same kind of container")


@contextmanager
def _in_users_terms(function: str, *arguments: Any) -> Iterator[None]:
    before = _numpy_generator()
    try:
        yield
    except KeyError as error:
        known = [str(name) for given in arguments if isinstance(given, Mapping) for name in given]
        name = str(error.args[0])
        kinds = "states, parameters or covariates"
        message = f"{function} reads {name!r} from its {kinds}, {not_among(name, known)}"
        raise InputError(message) from error
    except (ConcretizationTypeError, TracerArrayConversionError) as error:
        raise InputError(
            f"{function} branches on a value, or gives it to math or NumPy, which compiled code "
            "cannot do; use jnp.where and the functions of jax.numpy"
        ) from error
    if _numpy_generator() != before:
        raise InputError(
            f"{function} draws from np.random or scipy.stats, which compiled code would turn into "
            "one constant; use draw"
        )


def _numpy_generator() -> dict[str, bytes]:
    state = named_leaves(np.random.get_state(legacy=False))
    return {name: np.asarray(part).tobytes() for name, part in state.items()}
