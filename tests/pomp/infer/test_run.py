import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpyro import distributions as dist

from maunder import pomp, results
from maunder._jax import devices
from maunder.errors import FitError, InputError
from maunder.pomp._infer.checkpoint import Checkpoint
from maunder.pomp._random import stream

pytestmark = pytest.mark.all_devices

KEY = jax.random.key(0)
MODEL = pomp.Model(
    lambda draw, p, u: 0.0,
    lambda draw, x, p, u, dt: draw(dist.Normal(p["a"] * x)),
    lambda x, p, u: dist.Normal(x, jnp.sqrt(p["variance"])),
)
DATA = pomp.Data(np.sin(np.arange(12.0)), np.arange(12) + 1, t0=0)
STARTS = [dict(a=a, variance=2.0) for a in (0.1, 0.5, 0.9)]


def method(model=MODEL, data=DATA, rw_sd=0.02):
    return pomp.If2(model, data, 100, rw_sd=rw_sd)


@pytest.fixture(scope="module")
def whole():
    return pomp.run(KEY, method(), STARTS, 6)


def assert_same(first, second):
    jax.tree.map(np.testing.assert_array_equal, first, second)


def test_each_search_is_the_one_call_form_with_its_own_key(whole):
    one = pomp.if2(jax.random.fold_in(KEY, 2), MODEL, STARTS[2], DATA, 100, 6, rw_sd=0.02)
    np.testing.assert_allclose(whole.trace.loglik[2], one.trace.loglik, rtol=1e-5)
    assert results.to_dataframe(whole, "trace").shape == (18, 4)


def test_a_killed_run_resumes_to_the_same_numbers(whole, tmp_path, monkeypatch, capsys):
    path, save = tmp_path / "search.npz", Checkpoint.save

    def save_and_die(*args):
        save(*args)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_and_die)
        with pytest.raises(KeyboardInterrupt):
            pomp.run(KEY, method(), STARTS, 6, checkpoint=path)
    assert_same(pomp.run(KEY, method(), STARTS, 6, checkpoint=path, progress="Searching"), whole)
    assert "Searching:  17%" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [path]


def test_a_checkpoint_from_another_run_is_refused(tmp_path):
    path = tmp_path / "search.npz"
    pomp.run(KEY, method(), STARTS, 6, checkpoint=path)
    before = path.read_bytes()
    edited = pomp.Model(MODEL.init, MODEL.step, lambda x, p, u: dist.Normal(x, p["variance"]))
    for key, other, starts, iterations, message in [
        (jax.random.key(1), method(), STARTS, 6, "different key"),
        (KEY, method(rw_sd=0.03), STARTS, 6, "different rw_sd"),
        (KEY, method(data=pomp.Data(DATA.y + 1, DATA.times, t0=0)), STARTS, 6, "different data"),
        (KEY, method(), STARTS[::-1], 6, "different starts"),
        (KEY, method(model=edited), STARTS, 6, "different model"),
        (KEY, method(), STARTS, 5, "already 6 iterations"),
    ]:
        with pytest.raises(InputError, match=message):
            pomp.run(key, other, starts, iterations, checkpoint=path)
    assert path.read_bytes() == before
    path.write_text("my notes")
    with pytest.raises(InputError, match="not a checkpoint"):
        pomp.run(KEY, method(), STARTS, 6, checkpoint=path)


def test_a_checkpoint_knows_its_model_by_what_it_traces_to(tmp_path, monkeypatch, x64):
    def checkpoint(factor):
        def step(draw, x, p, u, dt):
            return draw(dist.Normal(factor(p["a"]) * x)) + draw(pomp.Poisson(0.1))

        model = pomp.Model(MODEL.init, step, MODEL.observe)
        return Checkpoint(tmp_path / "file", KEY, method(model), pomp.stack(STARTS[:1]))

    blank = np.zeros(1)
    checkpoint(lambda a: a).save(np.array([5.0]), np.array([7.0]), 1)
    with pytest.raises(InputError, match="different model"):
        checkpoint(lambda a: jnp.minimum(a, 0.9)).load(blank, blank, 2)
    hashed = stream.threefry
    monkeypatch.setattr(stream, "threefry", lambda a, b, c, d: hashed(b, a, d, c))
    assert checkpoint(lambda a: [a * 2, a][1]).load(blank, blank, 2) == (5, 7, 1)


def test_one_failed_search_spoils_no_other(whole):
    starts = [STARTS[0], dict(a=0.5, variance=-1.0), STARTS[2]]
    with pytest.warns(UserWarning, match=r"starts \[1\] of 3 failed"):
        fits = pomp.run(KEY, method(), starts, 6)
    assert_same(pomp.pick(fits.params, np.s_[::2]), pomp.pick(whole.params, np.s_[::2]))
    estimate = pomp.evaluate(KEY, MODEL, fits.params, DATA, 100, 3)
    assert sorted(estimate.ranking) == [0, 2]
    with pytest.raises(FitError, match="NaN at time 1,"):
        pomp.run(KEY, method(), [starts[1]] * 3, 6)


def test_replicates_in_batches_and_under_jit():
    def draw(key, scale):
        return scale * jax.random.normal(key)

    scales = np.arange(7.0)
    expected = [draw(jax.random.fold_in(KEY, i), scale) for i, scale in enumerate(scales)]
    np.testing.assert_allclose(pomp.replicate(draw, KEY, scales, batch=3), expected, rtol=1e-6)
    np.testing.assert_allclose(
        jax.jit(lambda s: pomp.replicate(draw, KEY, s))(scales), expected, rtol=1e-6
    )


def test_on_an_accelerator_replicates_run_in_batches_that_fit(monkeypatch):
    def median(key):
        return jnp.sort(jax.random.normal(key, (100_001,)))[50_000]

    expected, mapped, batches = pomp.replicate(median, KEY, 16, batch=1), devices._mapped, []

    def spy(*arguments):
        batches.append(arguments[-1])
        return mapped(*arguments)

    spy.lower = mapped.lower
    monkeypatch.setattr(devices, "_mapped", spy)
    for memory in (10**9, 10**7, 10**5):
        monkeypatch.setattr(devices, "_accelerator_memory", lambda memory=memory: memory)
        np.testing.assert_allclose(pomp.replicate(median, KEY, 16), expected, atol=1e-6)
    assert 16 // jax.device_count() == batches[0] > batches[1] > batches[2] == 1


def test_an_accelerator_may_keep_no_memory_statistics(monkeypatch):
    card = SimpleNamespace(platform="gpu", memory_stats=lambda: None)
    expected = pomp.replicate(jax.random.normal, KEY, 8)
    monkeypatch.setattr(jax, "local_devices", lambda *_, **__: [card])
    assert devices._accelerator_memory() > 0
    np.testing.assert_allclose(pomp.replicate(jax.random.normal, KEY, 8), expected, rtol=1e-6)


WORKER = """
import json, sys, time, jax
devices, *cluster = sys.argv[1:]
jax.config.update("jax_num_cpu_devices", int(devices))
if cluster:
    address, rank = cluster
    jax.distributed.initialize(address, 2, int(rank), coordinator_bind_address=address)
from tests.pomp.infer.test_run import *
jax.devices()
time.sleep(35 * (cluster[1:] == ["1"]))  # later than a collective would wait
fits = pomp.run(KEY, method(), STARTS, 6)
estimate = pomp.evaluate(KEY, MODEL, fits.params, DATA, 100, 3)
print(json.dumps([jax.device_count(), fits.params["a"].tolist(), estimate.loglik.tolist()]))
"""


@pytest.fixture(scope="module", autouse=True)
def workers(request):
    """Started with the module, so that the late one sleeps while the other tests run."""
    wanted = any("devices_or_processes" in item.name for item in request.session.items)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    roles = (["1"], ["2", address, "0"], ["2", address, "1"])
    started = [
        subprocess.Popen(
            [sys.executable, "-c", WORKER, *arguments],
            cwd=Path(__file__).parents[3],
            stdout=subprocess.PIPE,
        )
        for arguments in (roles if wanted and jax.default_backend() == "cpu" else ())
    ]
    yield started
    for worker in started:
        worker.kill()
        worker.wait()


def test_gradient_searches_and_chains_resume_too(tmp_path):
    def ascent(later_rate):
        optimizer = optax.adam(optax.piecewise_constant_schedule(0.01, {500: later_rate}))
        return pomp.GradientAscent(MODEL, DATA, 20, optimizer=optimizer)

    chain = pomp.Pmmh(MODEL, DATA, 20, prior=dict(a=dist.Uniform(-1, 1)), warmup=2)
    for name, one in dict(ascent=ascent(0.5), chain=chain).items():
        pomp.run(KEY, one, STARTS, 3, checkpoint=tmp_path / name)
        resumed = pomp.run(KEY, one, STARTS, 8, checkpoint=tmp_path / name)
        assert_same(resumed, pomp.run(KEY, one, STARTS, 8))
    with pytest.raises(InputError, match="different optimizer"):
        pomp.run(KEY, ascent(0.4), STARTS, 8, checkpoint=tmp_path / "ascent")


STORED = Path(__file__).parents[2] / "stored"


def stored_methods():
    return {
        "": method(),
        "-ascent": pomp.GradientAscent(MODEL, DATA, 20, optimizer=optax.adam(0.01)),
        "-chain": pomp.Pmmh(MODEL, DATA, 20, prior=dict(a=dist.Uniform(-1, 1)), warmup=2),
    }


@pytest.mark.parametrize(("version", "kind"), [(1, ""), (1, "-ascent"), (1, "-chain"), (2, "")])
def test_a_stored_checkpoint_carries_on(tmp_path, version, kind):
    stored = STORED / f"checkpoint-{version}{kind}.npz"
    path = shutil.copy(stored, tmp_path)
    result = pomp.run(KEY, stored_methods()[kind], STARTS, 6, checkpoint=path)
    logliks = (
        np.hstack([result.warmup.loglik, result.draws.loglik])
        if kind == "-chain"
        else result.trace.loglik
    )
    with np.load(stored) as before, np.load(path) as after:
        np.testing.assert_array_equal(logliks[:, :3], before["trace.loglik"])
        assert (after["format"], after["done"]) == (2, 6)
    assert np.isfinite(logliks).all()


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_checkpoint_refuses_another_model(tmp_path, version):
    path = shutil.copy(STORED / f"checkpoint-{version}.npz", tmp_path)
    edited = pomp.Model(
        MODEL.init, lambda draw, x, p, u, dt: draw(dist.Normal(p["a"] * x, 1.3)), MODEL.observe
    )
    with pytest.raises(InputError, match="different model"):
        pomp.run(KEY, method(edited), STARTS, 6, checkpoint=path)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="compares CPU devices")
def test_results_do_not_depend_on_devices_or_processes(whole, workers):
    lines = [json.loads(w.communicate(timeout=300)[0].splitlines()[-1]) for w in workers]
    estimate = pomp.evaluate(KEY, MODEL, whole.params, DATA, 100, 3)
    expected = [whole.params["a"].tolist(), estimate.loglik.tolist()]
    assert lines == [[1, *expected], [4, *expected], [4, *expected]]
