"""What the filters for large coupled systems share: an update that sees more of each particle than
one weight, and leaves a swarm of equal weights."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from maunder._jax.compiling import jit
from maunder.errors import InputError
from maunder.pomp._filter.bootstrap import FilterResult, result_of
from maunder.pomp._filter.model_likelihood import ModelLikelihood
from maunder.pomp._filter.states import StateSummaries, Summaries
from maunder.pomp._filter.sweep import Shared, Snapshot, Swarm, SwarmParameters, Sweep, Weighed
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Model
from maunder.pomp._model.process import Process, has_nan
from maunder.pomp._model.traced import Arguments, Outcome
from maunder.pomp._random.draw import Draw
from maunder.pomp._random.stream import Stream
from maunder.pomp._trees import choose, pick, replaced
from maunder.pomp._types import Datum, Inherited, Law, Params, State, Tree


class Analysis(NamedTuple):
    """The swarm once an observation is taken in, and that observation's terms, by block."""

    states: State
    inherited: Inherited
    score: Array  # by [particle, block]
    cond_loglik: Array
    ess: Array


class CoupledFilter(ModelLikelihood):
    """A filter of this kind says what it needs of each particle, and what it makes of that."""

    def __init__(self, model: Model, data: Data, particles: int) -> None:
        super().__init__(model, data, particles)
        if self.panel is not None or data.y is None:
            raise InputError(
                f"a {type(self).__name__} needs one Data with the observations of the whole system"
            )

    @property
    def block_count(self) -> int:
        return 1

    @abstractmethod
    def evidence(self, draw: Draw, law: Law, y: Datum) -> Tree:
        """From one particle's distribution of the datum."""

    @abstractmethod
    def analyse(self, stream: Stream, y: Datum, swarm: Swarm, evidence: Tree) -> Analysis:
        """From the swarm as the model carried it to the observation."""

    def process(self, key: Array, p: Params) -> Process:
        return Process(key, self.model, p, self.data)

    def sweep(
        self,
        process: Process,
        parameters: SwarmParameters,
        alpha: ArrayLike = 1.0,
        summaries: Summaries | None = None,
    ) -> Sweep:
        """It saves the blocks' terms and effective sizes, and the `summaries`."""

        def save(sweep: Sweep, now: Weighed) -> Tree:
            def snapshot(states: State) -> Snapshot:
                return Snapshot(states, now.swarm.weights, now.swarm.weights, now.parents)

            if summaries is None:
                return *now.by_block, None
            after, before = (summaries(snapshot(x)) for x in (now.swarm.states, now.moved.value))
            return *now.by_block, StateSummaries(after.filtered, before.predicted)

        return _CoupledSweep(process, parameters, self.particles, alpha=alpha, save=save, by=self)

    def run(
        self, key: Array, p: Params, alpha: ArrayLike = 1.0, save: Summaries | None = None
    ) -> FilterResult:
        if not isinstance(save, Summaries | None):
            raise InputError("this filter's save must be a Summaries")
        return _run(self.reusable(), key, self.checked(p), alpha, save).checked(self.data)

    def terms(
        self, key: Array, p: Params, alpha: ArrayLike = 1.0, guide: Tree = None
    ) -> tuple[Array, Failure]:
        run = _run(self, key, p, jnp.asarray(alpha), None)
        assert run.by_block is not None
        return jnp.where(run.failure.happened, jnp.nan, run.by_block.sum(axis=0)), run.failure

    def settings(self) -> dict[str, Any]:
        return super().settings() | dict(likelihood=type(self).__name__)


@jit
def _run(
    filter: CoupledFilter, key: Array, p: Params, alpha: ArrayLike, save: Summaries | None
) -> FilterResult:
    run = result_of(filter.sweep(filter.process(key, p), Shared(p), alpha, save))
    by_block, ess, saved = run.saved
    return replaced(run, by_block=by_block, ess=ess.min(axis=1), saved=saved)


@dataclass(frozen=True, kw_only=True)
class _CoupledSweep(Sweep):
    by: CoupledFilter

    def start(self) -> Swarm:
        swarm = super().start()
        return swarm._replace(score=jnp.repeat(swarm.score[:, None], self.by.block_count, axis=1))

    def _weigh(self, last: Swarm, n: Array) -> Weighed:
        process, y = self.process, pick(self.process.grid.y, n)

        def evidence(draw: Draw, given: Arguments) -> Tree:
            law = process.model.observe(given.x, given.p, given.u)
            return self.by.evidence(draw, law, given.y)

        def move(lane: Array, x: State, inherited: Inherited) -> tuple[Outcome, Inherited, Tree]:
            inherited = self.parameters.perturb(n, lane, inherited)
            p, u = self.parameters.natural(inherited), pick(process.grid.at_times, n)
            moved = process.advance(n, lane, x, p)
            given = Arguments(p, u, moved.value, stream.for_particle(lane), y=y)
            seen = process.draw("observe", process.traced.trace("observe", evidence, given), given)
            return moved._replace(fault=moved.fault.or_later(seen.fault)), inherited, seen.value

        stream = process.updates.at_step(n)
        moved, inherited, seen = jax.vmap(move)(self._lanes, last.states, last.inherited)
        score = jnp.asarray(self.alpha, process.dtype) * last.score + moved.score[:, None]
        swarm = last._replace(states=moved.value, inherited=inherited, score=score)
        after = self.by.analyse(stream, y, swarm, seen)

        broken = jnp.where(moved.fault.fatal | jax.vmap(has_nan)(seen), jnp.nan, 0)
        cond_loglik = after.cond_loglik.sum() + broken.sum().astype(process.dtype)
        # A failure is told by its particle as that was before the update.
        states, inherited = choose(jnp.isnan(cond_loglik), (swarm.states, inherited), after[:2])
        swarm = last._replace(states=states, inherited=inherited, score=after.score)
        zeros = jnp.zeros_like(broken)
        return Weighed(swarm, cond_loglik, moved, broken, zeros, self._lanes, after[3:])

    @cached_property
    def _differs(self) -> Tree:
        return jax.tree.map(lambda _: True, self.process.traced.state)
