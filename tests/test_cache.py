import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import pandas as pd
import pytest
import xarray as xr

from maunder import cache

COMPILE = """
import shutil
import jax
from maunder import files, pomp
pomp.keep_compiled_code()
for damage in (lambda entry: entry.write_bytes(entry.read_bytes()[:50]), print):
    jax.clear_caches()
    assert jax.jit(lambda x: x + 1)(1) == 2
    (entry,) = files.cache_folder().glob("jax/*lambda*")
    assert entry.stat().st_size > 50
    damage(entry)

shutil.rmtree(entry.parent)
entry.parent.touch()  # nothing can be written below a file, not even by root
assert jax.jit(lambda x: x + 2)(1) == 3
"""


def frame():
    return pd.DataFrame(dict(kp=[1.0, 2.0], flux=[3.0, 4.0]), pd.date_range("2000", periods=2))


def test_every_part_of_the_data_and_settings_is_in_the_key():
    noted = frame()
    noted.attrs["sunspot_scale"] = 1
    others = [
        frame().replace(4.0, 5.0),
        frame().shift(freq="D"),
        frame().set_axis(["flux", "kp"], axis=1),
        frame()[1:],
        noted,
    ]
    keys = [cache.key(table) for table in (frame(), *others)]
    keys += [cache.key(frame(), frame()), cache.key(frame(), seed=0), cache.key(frame(), seed=1)]
    with jax.enable_x64(True):
        keys.append(cache.key(frame()))
    assert len(set(keys)) == len(keys)
    assert cache.key(frame(), a=1, b=2) == cache.key(frame(), b=2, a=1)


@pytest.mark.parametrize("changed", ["pomp/filter.py", "bundled/record.csv", "a library"])
def test_any_change_of_code_or_libraries_changes_the_software(tmp_path, monkeypatch, changed):
    package = tmp_path / "one"
    for name in ("pomp/filter.py", "bundled/record.csv"):
        (package / name).parent.mkdir(parents=True)
        (package / name).write_text("1")
    (metadata := tmp_path / "kalman.dist-info" / "METADATA").parent.mkdir()
    metadata.write_text("Name: kalman\nVersion: 1")
    monkeypatch.syspath_prepend(tmp_path)

    def software(folder):
        monkeypatch.setattr(cache, "__file__", str(folder / "cache.py"))
        return cache._software()

    before, copy = software(package), Path(shutil.copytree(package, tmp_path / "two"))
    (copy / "__pycache__").mkdir()
    (copy / "__pycache__" / "cache.pyc").touch()
    assert software(copy) == before
    path = metadata if changed == "a library" else copy / changed
    path.write_text(path.read_text().replace("1", "2"))
    assert software(copy) != before


def test_a_result_is_found_only_whole_and_under_its_own_key(tmp_path):
    path = tmp_path / "fit.nc"
    assert cache.find(path, "one") is None
    cache.keep(path, "one", xr.DataTree(xr.Dataset(dict(x=3))))
    assert cache.find(path, "one")["x"] == 3
    assert cache.find(path, "two") is None
    path.write_bytes(path.read_bytes()[:500])
    assert cache.find(path, "one") is None


def test_truncated_compiled_code_is_replaced_and_an_unwritable_cache_is_passed_over(tmp_path):
    environment = {name: value for name, value in os.environ.items() if "JAX" not in name}
    run = subprocess.run(
        [sys.executable, "-c", COMPILE],
        env=environment | dict(MAUNDER_CACHE_DIR=str(tmp_path)),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert "compilation cache" not in run.stderr
