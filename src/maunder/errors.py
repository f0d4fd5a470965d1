"""The errors that a user can act on. The command line prints them as one line."""

from numbers import Integral

MAX_COUNT = 10**7


class MaunderError(Exception):
    """Base of every error that names its cause in the user's terms."""


class InputError(MaunderError, ValueError):
    """A file, window, model, parameter or setting that cannot be used."""


class FitError(MaunderError, RuntimeError):
    """A computation that ran but has no trustworthy result."""


def check_count(value: object, name: str) -> int:
    """Of particles, paths, replicates or iterations."""
    if not isinstance(value, Integral) or not 1 <= int(value) <= MAX_COUNT:
        raise InputError(f"{name} must be a whole number from 1 to {MAX_COUNT:,}, not {value}")
    return int(value)
