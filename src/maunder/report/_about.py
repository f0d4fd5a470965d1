"""The report's last section: what made it, and whose data it uses."""

import platform
from collections.abc import Mapping
from importlib.metadata import version

import pandas as pd

from maunder.report._blocks import Section, Table

_LIBRARIES = ("maunder", "jax", "numpyro", "blackjax", "arviz", "numpy", "scipy", "pandas")
_CREDITS = (
    "Sunspot numbers are from WDC-SILSO, Royal Observatory of Belgium, Brussels (sidc.be/SILSO), "
    "under CC BY-NC 4.0, which excludes commercial use. Kp is from the GFZ Helmholtz Centre for "
    "Geosciences, Potsdam (Matzka et al. 2021, doi:10.5880/Kp.0001), under CC BY 4.0. The bundled "
    "daily record is compiled by CelesTrak (celestrak.org/SpaceData)."
)


def section(
    frames: Mapping[str, pd.DataFrame], files: Mapping[str, str], effort: str, seed: int
) -> Section:
    """`frames` are the data by description, and `files` the saved results' titles by name."""
    data = [
        [name, *frame.index[[0, -1]].strftime("%Y-%m-%d"), ", ".join(frame.attrs["sources"])]
        for name, frame in frames.items()
    ]
    notes = dict.fromkeys(note for frame in frames.values() for note in frame.attrs["notes"])
    versions = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    return Section(
        "Data, credits and versions",
        [
            Table("Data", ["Series", "First", "Last", "Source"], data, _CREDITS),
            *notes,
            Table(
                "Saved results",
                ["File", "Holds"],
                [(f"{name}.nc", title) for name, title in files.items()],
                f"These {len(files)} netCDF files lie beside this page. Open one with "
                "arviz.from_netcdf or maunder.results.load.",
            ),
            f"Made with Python {platform.python_version()}, {versions}.",
        ],
        f"Made by maunder {version('maunder')} at {effort} effort with seed {seed}.",
    )
