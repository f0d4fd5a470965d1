"""Running a call in the precision of the model that it is given."""

from collections.abc import Callable
from functools import wraps

from maunder._jax.double import in_double
from maunder.pomp._model import Model


def in_model_precision[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For a function that takes a model, or a method that has one. See `in_double`."""
    double = in_double(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        models = (getattr(given, "model", given) for given in (*args, *kwargs.values()))
        single = any(isinstance(model, Model) and model.precision == "single" for model in models)
        return (function if single else double)(*args, **kwargs)

    return call
