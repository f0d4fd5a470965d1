from pathlib import Path

import arviz
import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from maunder import pomp, results
from maunder.errors import InputError

STORED = Path(__file__).parents[1] / "stored"


def kalman_tree():
    y = pd.Series([0.5, np.nan, -1.0], pd.date_range("2020-02-28", periods=3))
    one = np.eye(1)
    run = jax.jit(pomp.kalman_filter)(
        pomp.LinearGaussian(np.zeros(1), *[one] * 5), y.to_numpy()[:, None]
    )
    return results.to_datatree(run, pomp.Data(y, t0="2020-02-27"))


def test_a_result_comes_back_whole_and_arviz_opens_it(tmp_path):
    tree, path = kalman_tree(), tmp_path / "new" / "run.nc"
    results.save(tree, path)
    xr.testing.assert_equal(results.load(path), tree)
    assert "kalman" in arviz.from_netcdf(path)


def test_format_1_still_opens():
    stored, expected = results.load(STORED / "result-1.nc"), kalman_tree()
    assert stored.attrs["maunder_format"] == 1
    for name, group in expected.children.items():
        xr.testing.assert_allclose(stored[name].to_dataset(), group.to_dataset())


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    tree, path = kalman_tree(), tmp_path / "run.nc"
    results.save(tree, path)
    before = path.read_bytes()
    tree["kalman"].attrs["unsavable"] = object()
    with pytest.raises(TypeError):
        results.save(tree, path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "text.nc").write_text("notes")
    xr.DataTree().to_netcdf(tmp_path / "foreign.nc", engine="h5netcdf")
    xr.Dataset(attrs={"maunder_format": 99}).to_netcdf(tmp_path / "later.nc", engine="h5netcdf")
    for name, message in dict(
        absent="does not exist", text="not a readable", foreign="not saved by", later="upgrade"
    ).items():
        with pytest.raises(InputError, match=message):
            results.load(tmp_path / f"{name}.nc")
