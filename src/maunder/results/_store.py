"""Results on disk: netCDF files with a format version."""

from os import PathLike

import xarray as xr

from maunder import __version__
from maunder.errors import InputError
from maunder.files import replacing

FORMAT_VERSION = 1
"""Of the files that `save` writes. `load` opens this one and every earlier one."""


def save(result: xr.DataTree, path: str | PathLike[str]) -> None:
    """Write a result to a netCDF file that ArviZ opens.

    Args:
        result: From `to_datatree`, or from any analysis.
        path: The file. An earlier one is replaced atomically.
    """
    if not isinstance(result, xr.DataTree):
        raise InputError(f"save takes a DataTree; pass this {type(result).__name__} to to_datatree")
    stamped = result.copy()
    stamped.attrs |= {"maunder_format": FORMAT_VERSION, "maunder_version": __version__}
    with replacing(path) as scratch:
        stamped.to_netcdf(scratch, engine="h5netcdf")


def load(path: str | PathLike[str]) -> xr.DataTree:
    """Read a result that `save` wrote.

    Args:
        path: The file.

    Returns:
        The whole tree, in memory.
    """
    try:
        result = xr.load_datatree(path, engine="h5netcdf")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a readable netCDF file") from error
    version = result.attrs.get("maunder_format")
    if version is None:
        raise InputError(f"{path} was not saved by maunder")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a later maunder; upgrade to open it")
    return result
