"""Priors as they are typed after `--prior`."""

import math
import re
from collections.abc import Iterable
from typing import Any

from maunder.errors import InputError


def parse_priors(texts: Iterable[str]) -> dict[str, Any]:
    """NumPyro distributions by name, from texts such as "c=normal(13,1)"."""
    import numpyro.distributions as dist

    families = {"normal": dist.Normal, "lognormal": dist.LogNormal, "uniform": dist.Uniform}
    priors = {}
    for text in texts:
        match = re.fullmatch(r"(\w+)=(\w+)\((.*),(.*)\)", text.replace(" ", "").lower())
        try:
            name, family, *numbers = match.groups() if match else ()
            make, (first, second) = families[family], map(float, numbers)
        except (KeyError, ValueError):
            raise InputError(
                f"--prior {text!r} is not NAME=normal(MEAN,SD), NAME=uniform(LOW,HIGH) "
                "or NAME=lognormal(MEAN,SD), with the last on the log scale"
            ) from None
        if not (math.isfinite(first + second) and second > (first if family == "uniform" else 0)):
            raise InputError(f"--prior {text!r} needs finite numbers that give it a positive width")
        if name in priors:
            raise InputError(f"--prior {text!r} is the second prior for {name}")
        priors[name] = make(first, second)
    return priors
