"""Running a call in the precision of the model that it is given."""

from collections.abc import Callable
from functools import wraps

import equinox as eqx

from maunder._jax.double import in_double


def in_model_precision[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For a function that takes a model, a likelihood or a method. See `in_double`."""
    double = in_double(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        single = "single" in (
            getattr(x, "precision", None)
            for x in (*args, *kwargs.values())
            if isinstance(x, eqx.Module)
        )
        return (function if single else double)(*args, **kwargs)

    return call
