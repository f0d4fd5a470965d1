"""One test for each private or unstable name that `maunder._jax` rests on.

After an upgrade of JAX, equinox or NumPyro, these say in seconds which has moved.
"""

import re
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from numpyro import distributions as dist

import maunder
from maunder._jax import (
    compiling,
    double,
    hashing,
    numpyro_internals,
    platforms,
    processes,
    programs,
)

UNSTABLE = re.compile(
    r"jax\.(_src|core|extend|experimental|interpreters|custom_batching)\b|equinox\.internal"
    r"|\._validate_args|gather_pytree_|compiler_options|memory_analysis"
)


def test_no_other_package_uses_an_unstable_name():
    package = Path(maunder.__file__).parent
    users = {
        path.parent.name for path in package.rglob("*.py") if UNSTABLE.search(path.read_text())
    }
    assert users == {"_jax"}


def test_a_trace_can_be_told_and_left():
    def inside():
        with compiling.outside_any_trace():
            outside = jnp.ones(2) + 1
        assert compiling.is_tracing()
        assert compiling.is_traced(jnp.ones(2) + 1) > compiling.is_traced(outside)

    jax.eval_shape(inside)
    assert not compiling.is_tracing()


def test_the_compiler_takes_our_options_and_reports_its_memory():
    compiled = compiling.jit(jnp.sort).lower(jnp.ones(1000)).compile().compiled
    assert compiled.memory_analysis().output_size_in_bytes >= 4000
    assert compiling.jit_unoptimised(jnp.sum)(jnp.ones(3)) == 3


@double.in_double
def tiny_gain(x):
    """Zero in float32. Its loop, index and argmax each fail if JAX lowers them in float32."""
    x = jnp.stack([0, jnp.asarray(x, float)])
    grown = lax.fori_loop(0, 2, lambda i, total: total + 1e-9 * x[jnp.argmax(x)] ** 2, 1.0)
    return (grown - 1) * 1e9


@pytest.mark.parametrize(
    ("transformed", "expected"),
    [
        (tiny_gain, 18),
        (jax.jit(tiny_gain), 18),
        (lambda x: jax.vmap(jax.jit(tiny_gain))(jnp.full(1, x))[0], 18),
        (jax.grad(jax.jit(tiny_gain)), 12),
        (jax.grad(lambda x: lax.map(jax.checkpoint(tiny_gain), jnp.full(2, x)).mean()), 12),
        (jax.hessian(tiny_gain), 4),
    ],
)
def test_double_precision_survives_each_transformation(transformed, expected):
    assert transformed(3.0) == pytest.approx(expected, rel=1e-6)


def test_doubles_pass_through_jit_as_bits():
    kept = double.keep_double(np.array([1 + 1e-12]))
    excess = jax.jit(double.in_double(lambda bits: double.kept(bits) - 1))(kept)
    assert excess == pytest.approx(1e-12, rel=1e-3, abs=0)


def test_a_function_sees_every_lane_and_its_target():
    def centred(on_cpu, x):
        return x - x.mean() + on_cpu

    mapped = jax.jit(jax.vmap(jax.vmap(lambda x: platforms.across_lanes(centred, x))))
    assert mapped(jnp.arange(4.0).reshape(2, 2)).ravel().tolist() == [-0.5, 0.5, 1.5, 2.5]
    assert mapped.trace(jnp.ones((2, 2))).lower(lowering_platforms=("cuda",)).as_text()


def test_like_calls_that_do_not_wait_for_each_other_are_traced_once():
    traces = []

    def centred(on_cpu, x, scale):
        traces.append(x.shape)
        return (x - x.mean()) * scale

    def function(x, y):
        first = platforms.across_lanes(centred, x, jnp.float32(2))
        return [platforms.across_lanes(centred, *given) for given in ((first + 1, x), (y, y))]

    program = programs.Program(function, [jnp.float32(0)] * 2, ["x", "y"])
    found, _ = jax.jit(jax.vmap(program))(jnp.array([1.0, 3]), jnp.array([10.0, 20]))
    assert np.array(found).tolist() == [[-2, 6], [-50, 100]]
    assert len(traces) == 2


def test_a_cpu_compiles_a_small_loop_into_one_function():
    """Or the engine's passes over single lanes would be fifty times as slow."""
    loop = jax.jit(lambda x: lax.scan(lambda total, one: (total + one,) * 2, 0, x)[1])
    with jax.default_device(jax.devices("cpu")[0]):
        assert "xla_cpu_small_call" in loop.lower(jnp.arange(1000)).compile().as_text()


@pytest.mark.parametrize(
    "key", [jax.random.PRNGKey(7), *(jax.random.key(7, impl=i) for i in (None, "rbg"))]
)
def test_folding_in_gives_jaxs_own_key(key):
    ours, theirs = (fold_in(key, 2**31 + 5) for fold_in in (hashing.fold_in, jax.random.fold_in))
    assert ours.dtype == theirs.dtype
    np.testing.assert_array_equal(*map(jax.random.key_data, (ours, theirs)))


def test_a_branch_is_taken_by_all_lanes_if_any_needs_it():
    taken = jax.vmap(lambda needed: platforms.skip_unless_any(needed, lambda: 1, 0))
    assert taken(jnp.array([False, True])).tolist() == [1, 1]
    assert taken(jnp.array([False, False])).tolist() == [0, 0]


def test_a_program_is_read_and_run_again():
    def function(table, i, a, b):
        return table[i] / a, jnp.round(b), table[jnp.stack([i, i])], table.at[i].set(0)

    given = (jnp.arange(3.0), 5, 2.0, 1.0)
    program = programs.Program(function, given, ["table", "i", "a", "b"])
    assert program.sources()[:2] == ({"table", "i", "a"}, {"b"})
    assert program.smooth_sources()[:2] == ({"table", "a"}, set())
    assert [(one.array, one.last, one.writes) for one in program.lookups] == [
        ("table", 2, False),
        ("table", 2, False),
        ("table", 2, True),
    ]
    assert program(*given)[1][0] == 5
    assert jax.grad(lambda a: 1 / program(given[0], 1, a, 1.0)[0][0])(0.0) == 0


def test_a_digest_sees_inside_loops_and_constants():
    def digest(scale, steps):
        def function(x):
            return lax.fori_loop(
                0, steps, lambda i, x: jax.jit(lambda x: x * np.full(2, scale))(x), x
            )

        return programs.Program(function, [jnp.ones(2)], ["x"]).digest()

    assert len({digest(2.0, 3), digest(2.0, 3), digest(2.5, 3), digest(2.0, 4)}) == 3


def test_a_cluster_has_a_barrier():
    assert processes.global_state.client is None
    from jaxlib._jax import DistributedRuntimeClient

    assert callable(DistributedRuntimeClient.wait_at_barrier)
    assert processes.gather(jnp.ones(2)).tolist() == [1, 1]


@pytest.mark.filterwarnings("ignore:Out-of-support")
def test_numpyros_support_can_be_switched():
    law = jax.tree.map(lambda leaf: leaf, dist.Exponential(1.0))
    numpyro_internals.confine_to_support(law, allow_zero=True)
    assert law.log_prob(jnp.array([-1.0, 0])).tolist() == [-np.inf, 0]
    assert numpyro_internals.unchecked(law).log_prob(-1.0) == 1
    assert "rate" in numpyro_internals.data_fields(law)


def test_a_packed_laws_leaves_go_by_name():
    law = dist.Independent(dist.StudentT(np.ones(1), np.full(1, 2.0), np.full(1, 3.0)), 1)
    leaves = jax.tree.leaves(numpyro_internals.packed(law))
    assert np.ravel(leaves[-3:]).tolist() == [1, 2, 3]
    assert numpyro_internals.map_arguments(lambda x: 2 * x, law).base_dist.scale == 6


def test_numpyro_loads_whole_after_arviz():
    code = "import arviz, maunder.kp, numpyro; numpyro.distributions.distribution"
    subprocess.run([sys.executable, "-c", code], check=True)
