"""An engine for partially observed Markov process (POMP) models.

Write a `Model` as three functions of one particle, and put the observations in `Data`. Then:

- `simulate`, `pfilter` and `forecast` run it; `jax.grad` of `pfilter(...).loglik` is its score.
- `learn_guide` steers a filter, and `loglik(tolerance=)` gives a likelihood to a set error.
- `maximise` fits it, by `if2` and `gradient_ascent`, and `pmmh` samples a posterior.
- A `Panel` holds many independent units; `block_filter` and `enkf` filter coupled ones.
- `probe`, `match_probes`, `abc` and `match_trajectory` need no particle filter.
- `run`, `loglik`, `evaluate`, `profile`, `smooth` and `replicate` do many of these on all devices.

Settings mean what they mean in R's pomp.
"""

from maunder._jax.compiling import jit
from maunder._jax.devices import replicate, use_all_cores
from maunder._jax.disk_cache import keep_compiled_code
from maunder.pomp._filter import probes
from maunder.pomp._filter.block import BlockFilter, block_filter
from maunder.pomp._filter.bootstrap import FilterResult, pfilter
from maunder.pomp._filter.ensemble import EnsembleKalman, enkf
from maunder.pomp._filter.guides.guide import Guide
from maunder.pomp._filter.guides.learning import LearnedGuide, learn_guide
from maunder.pomp._filter.kalman import (
    KalmanFilterResult,
    KalmanSmootherResult,
    LinearGaussian,
    kalman_filter,
    kalman_smoother,
)
from maunder.pomp._filter.likelihood import Likelihood
from maunder.pomp._filter.particle_filter import FilterState, ParticleFilter
from maunder.pomp._filter.simulate import Simulation, forecast, simulate
from maunder.pomp._filter.states import StateSummaries, Summaries, Trajectories, smooth
from maunder.pomp._filter.sweep import Snapshot
from maunder.pomp._filter.synthetic import AbcLikelihood, Probes, SyntheticLikelihood, probe
from maunder.pomp._infer.block_if2 import BlockIf2, block_if2
from maunder.pomp._infer.design import starts_in_box
from maunder.pomp._infer.estimate import Estimate, PanelEstimate, logmeanexp
from maunder.pomp._infer.evaluate import evaluate, loglik
from maunder.pomp._infer.evolution import Evolution
from maunder.pomp._infer.gradient import GradientAscent, gradient_ascent, ifad
from maunder.pomp._infer.if2 import If2, if2
from maunder.pomp._infer.iterate import Fit, Method, Trace, iterate
from maunder.pomp._infer.matching import abc, match_probes, match_trajectory
from maunder.pomp._infer.maximise import Maximum, maximise
from maunder.pomp._infer.mcap import Interval, mcap
from maunder.pomp._infer.optimizers import CosineAdam
from maunder.pomp._infer.pmmh import Chain, Pmmh, pmmh
from maunder.pomp._infer.profile import Profile, profile
from maunder.pomp._infer.random_walk import ivp
from maunder.pomp._infer.run import run
from maunder.pomp._model.covariates import Covariates
from maunder.pomp._model.data import Data
from maunder.pomp._model.failure import Failure
from maunder.pomp._model.model import Model, Observation
from maunder.pomp._model.ode import ode
from maunder.pomp._model.panel import Panel
from maunder.pomp._model.reactions import gillespie
from maunder.pomp._model.skeleton import skeleton
from maunder.pomp._model.splines import periodic_bspline_basis
from maunder.pomp._random.discretised import DiscretisedNormal
from maunder.pomp._random.distributions import (
    BetaBinomial,
    Binomial,
    EulerMultinomial,
    GammaNoise,
    NegativeBinomial,
    Poisson,
)
from maunder.pomp._random.draw import Draw
from maunder.pomp._trees import named_leaves, pick, stack

__all__ = [
    "AbcLikelihood",
    "BetaBinomial",
    "Binomial",
    "BlockFilter",
    "BlockIf2",
    "Chain",
    "CosineAdam",
    "Covariates",
    "Data",
    "DiscretisedNormal",
    "Draw",
    "EnsembleKalman",
    "Estimate",
    "EulerMultinomial",
    "Evolution",
    "Failure",
    "FilterResult",
    "FilterState",
    "Fit",
    "GammaNoise",
    "GradientAscent",
    "Guide",
    "If2",
    "Interval",
    "KalmanFilterResult",
    "KalmanSmootherResult",
    "LearnedGuide",
    "Likelihood",
    "LinearGaussian",
    "Maximum",
    "Method",
    "Model",
    "NegativeBinomial",
    "Observation",
    "Panel",
    "PanelEstimate",
    "ParticleFilter",
    "Pmmh",
    "Poisson",
    "Probes",
    "Profile",
    "Simulation",
    "Snapshot",
    "StateSummaries",
    "Summaries",
    "SyntheticLikelihood",
    "Trace",
    "Trajectories",
    "abc",
    "block_filter",
    "block_if2",
    "enkf",
    "evaluate",
    "forecast",
    "gillespie",
    "gradient_ascent",
    "if2",
    "ifad",
    "iterate",
    "ivp",
    "jit",
    "kalman_filter",
    "kalman_smoother",
    "keep_compiled_code",
    "learn_guide",
    "loglik",
    "logmeanexp",
    "match_probes",
    "match_trajectory",
    "maximise",
    "mcap",
    "named_leaves",
    "ode",
    "periodic_bspline_basis",
    "pfilter",
    "pick",
    "pmmh",
    "probe",
    "probes",
    "profile",
    "replicate",
    "run",
    "simulate",
    "skeleton",
    "smooth",
    "stack",
    "starts_in_box",
    "use_all_cores",
]
