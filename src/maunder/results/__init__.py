"""Results as ArviZ DataTrees and tidy DataFrames, saved and loaded."""

from maunder.results._engine import to_dataframe, to_datatree
from maunder.results._store import FORMAT_VERSION, load, save

__all__ = ["FORMAT_VERSION", "load", "save", "to_dataframe", "to_datatree"]
