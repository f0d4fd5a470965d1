"""The errors that a user can act on. The command line prints them as one line."""


class MaunderError(Exception):
    """Base of every error that names its cause in the user's terms."""


class InputError(MaunderError, ValueError):
    """A file, window, model, parameter or setting that cannot be used."""


class FitError(MaunderError, RuntimeError):
    """A computation that ran but has no trustworthy result."""
