"""Set-up for every test, and the running of the Python blocks in the README and docs."""

import gc
import os
import tempfile

import pytest
from sybil import Sybil
from sybil.parsers.markdown import PythonCodeBlockParser, SkipParser

# Compiling is most of the time. So all processes share it, and skip LLVM's slowest passes.
_COMPILED = tempfile.TemporaryDirectory(prefix="maunder-tests-")
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", _COMPILED.name)
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
os.environ.setdefault(
    "XLA_FLAGS", "--xla_backend_optimization_level=1 --xla_cpu_parallel_codegen_split_count=1"
)


def take_a_share_of_the_cores():
    """Or each worker's idle threads would spin on the others' cores."""
    if "PYTEST_XDIST_WORKER" in os.environ and hasattr(os, "sched_setaffinity"):
        cores, index = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER"][2:])
        os.sched_setaffinity(
            0, cores[index :: int(os.environ["PYTEST_XDIST_WORKER_COUNT"])] or cores
        )


def pytest_configure():
    take_a_share_of_the_cores()
    gc.set_threshold(100_000, 20, 100)
    import jax  # which reads those settings as it loads

    jax.config.update("jax_num_cpu_devices", 2)
    jax.config.update("jax_traceback_in_locations_limit", 0)


@pytest.fixture(scope="module", autouse=True)
def survivors_set_aside():
    """JAX's caches grow to millions of objects, which every later collection would walk."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests away from the user's downloads, fits and compiled code."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAUNDER_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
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
