"""Set-up for every test, and the running of the Python blocks in the README and docs."""

import atexit
import gc
import os
import shutil
import tempfile

import pytest
from sybil import Sybil
from sybil.parsers.markdown import PythonCodeBlockParser, SkipParser

WORKER = os.environ.get("PYTEST_XDIST_WORKER")


def share_compiled_code_and_fits():
    """Compiling is most of the time. So all processes share it, and skip LLVM's slowest passes."""
    folder = tempfile.mkdtemp(prefix="maunder-tests-")
    atexit.register(shutil.rmtree, folder)
    os.environ["MAUNDER_CACHE_DIR"] = folder  # and not the user's downloads and fits
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", os.path.join(folder, "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault(
        "XLA_FLAGS", "--xla_backend_optimization_level=1 --xla_cpu_parallel_codegen_split_count=1"
    )


def take_a_share_of_the_cores():
    """Or each worker's idle threads would spin on the others' cores."""
    if hasattr(os, "sched_setaffinity"):
        cores, workers = sorted(os.sched_getaffinity(0)), os.environ["PYTEST_XDIST_WORKER_COUNT"]
        os.sched_setaffinity(0, cores[int(WORKER[2:]) :: int(workers)] or cores)


def pytest_configure():
    if WORKER:
        take_a_share_of_the_cores()
    else:
        share_compiled_code_and_fits()
    gc.set_threshold(100_000, 20, 100)
    import jax  # which reads those settings as it loads

    jax.config.update("jax_num_cpu_devices", 2)
    jax.config.update("jax_traceback_in_locations_limit", 0)


def pytest_unconfigure():
    if WORKER:  # which has reported, and would take 15 s to free its programs one by one
        atexit.register(os._exit, 0)


@pytest.fixture(scope="module", autouse=True)
def survivors_set_aside():
    """JAX's caches grow to millions of objects, which every later collection would walk."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="module", autouse=True)
def devices_in_use(request):
    """One, as users have by default, unless the module asks for both. Two compile for longer."""
    import jax

    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("all_devices"):
            devices = jax.devices
            patch.setattr(jax, "devices", lambda *backend: devices(*backend)[:1])
            patch.setattr(jax, "device_count", lambda *_: 1)
        yield


@pytest.fixture(scope="module")
def scratch_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("page"))
        yield


pytest_collect_file = Sybil(
    parsers=[PythonCodeBlockParser(), SkipParser()],
    patterns=["README.md", "docs/*.md", "docs/tutorials/*.md"],
    fixtures=["scratch_folder"],
).pytest()
