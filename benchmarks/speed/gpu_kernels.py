"""Compile for an H100 on a machine that has none, and count the kernels for each observation.

    pip install . "jax[cuda13-local]" nvidia-cuda-nvcc pypomp==1.2.0
    python benchmarks/speed/gpu_kernels.py [CASE ...]

A count is not a speed. But each kernel is a launch, and a trip through memory.
"""

import json
import os
import re
import sys
import sysconfig
import time
from pathlib import Path

from engine_cases import CASES
from run import call, export_inputs

SIZE = dict(particles=5000, runs=100)
WORK = {
    "consett-filter": CASES["consett-filter"]._replace(**SIZE),
    "consett-if2": CASES["consett-if2"]._replace(**SIZE),
    "london-filter": CASES["london-filter"]._replace(**SIZE),
    "dhaka-gradient": CASES["dhaka-gradient"]._replace(particles=5000, runs=10),
    "consett-guided": CASES["consett-filter"]._replace(work="guided", **SIZE),
    "consett-learn": CASES["consett-filter"]._replace(work="learn", particles=1000, runs=100),
}
GRIDS = dict(consett=(42, 7), london=(104, 7), dhaka=(600, 20))  # observations, and steps to each
H100 = dict(
    core_count=132,
    fpus_per_core=128,
    clock_rate_ghz=1.98,
    threads_per_warp=32,
    threads_per_block_limit=1024,
    threads_per_core_limit=2048,
    registers_per_block_limit=2**16,
    registers_per_core_limit=2**16,
    block_dim_limit_x=2**31 - 1,
    block_dim_limit_y=2**16 - 1,
    block_dim_limit_z=2**16 - 1,
    shared_memory_per_block=48 * 2**10,
    shared_memory_per_block_optin=227 * 2**10,
    shared_memory_per_core=228 * 2**10,
    l2_cache_size=50 * 2**20,
    device_memory_size=79 * 2**30,
    memory_bandwidth=3_350 * 10**9,
)


def compiled_for_h100(function, *arguments):
    import jax
    from jax.experimental.topologies import get_topology_desc

    fields = " ".join(f"{name}: {value}" for name, value in H100.items())
    target = (
        f"gpu_device_info {{ {fields} cuda_compute_capability {{ major: 9 }} }} "
        'platform_name: "CUDA" dnn_version_info { major: 9 } device_description_str: "H100"'
    )
    card = get_topology_desc("H100", "cuda", target_config=target, topology="1x1x1").devices[0]
    there = jax.sharding.make_single_device_sharding(card)
    return jax.jit(function, in_shardings=there).lower(*jax.eval_shape(lambda: arguments)).compile()


def kernels_for_each(program, observations, steps):
    """In the loops over the observations. A loop of no stated length is one over the steps."""
    parts = re.findall(r"(?ms)^(?:ENTRY )?%(\S+) \(.*?\{\n(.*?)^\}", program)
    lines = {name: body.splitlines() for name, body in parts}

    def loop(line):
        body = re.search(r" while\(.*body=%([\w.]+)", line)
        turns = re.search(r'"known_trip_count":\{"n":"(\d+)', line)
        return body and (body[1], int(turns[1]) if turns else steps)

    def launched(line):
        if found := loop(line):
            return found[1] * sum(map(launched, lines[found[0]]))
        if branches := re.search(r"branch_computations=\{(.*?)\}", line):  # the quicker one
            return min(sum(map(launched, lines[b])) for b in re.findall(r"%([\w.]+)", branches[1]))
        return bool(re.search(r" (copy|custom-call|fusion|sort)\(", line))

    loops = filter(None, map(loop, program.splitlines()))
    return sum(sum(map(launched, lines[body])) for body, turns in loops if turns == observations)


def ours(case, inputs):
    import equinox as eqx
    import jax
    from engine_maunder import in_precision, one_run

    from maunder import pomp

    model, p, data = in_precision(case, inputs)
    keys = jax.random.split(jax.random.key(0), case.runs)

    def learn(p, data, key):
        return pomp.learn_guide(key, model, p, data, case.particles)

    def guided(p, data, guide, key):
        return pomp.pfilter(key, model, p, data, case.particles, guide=guide).loglik

    if case.work == "guided":
        guide = jax.tree.map(jax.numpy.zeros_like, jax.eval_shape(learn, p, data, keys[0]))
        one = eqx.Partial(guided, p, data, guide)
    else:
        one = eqx.Partial(learn, p, data) if case.work == "learn" else one_run(case, inputs)
    return (lambda keys, *given: jax.vmap(lambda key: one.func(*given, key))(keys)), keys, *one.args


def theirs(case, inputs):
    import jax
    from engine_pypomp import all_runs, together

    return all_runs(case, inputs, together), jax.random.key(0)


def measure(side, name, precision, folder):
    case = WORK[name]._replace(precision=precision)
    inputs = json.loads((Path(folder) / f"{case.model}.json").read_text())
    function, *arguments = dict(ours=ours, theirs=theirs)[side](case, inputs)
    began = time.process_time()
    compiled = compiled_for_h100(function, *arguments)
    seconds, memory = time.process_time() - began, compiled.memory_analysis().temp_size_in_bytes
    kernels = kernels_for_each(compiled.as_text(), *GRIDS[case.model])
    print(json.dumps([f"{kernels}", f"{memory / 1e6:,.0f}", f"{seconds:.1f}"]))


def main(names):
    tools = Path(sysconfig.get_path("purelib")) / "nvidia" / "cu13"
    os.environ.update(JAX_PLATFORMS="cpu", JAX_SKIP_CUDA_CONSTRAINTS_CHECK="1")
    os.environ["PATH"] += f"{os.pathsep}{tools / 'bin'}"
    inputs = export_inputs(sys.executable)
    columns = "".join(f" {x} | pypomp |" for x in ("Kernels", "Working MB", "Compiling, CPU s"))
    print(f"| Work | Precision |{columns}\n|---|---|" + "--:|" * 6)
    for name in names:
        for precision in ("single", "double"):
            sides = ["ours", "theirs"] if name in CASES else ["ours"]
            runs = [
                (Path(__file__).name, "--side", side, name, precision, inputs) for side in sides
            ]
            found = [json.loads(call(sys.executable, *run, CUDA_ROOT=str(tools))) for run in runs]
            cells = [cell for pair in zip(*[*found, [""] * 3][:2], strict=True) for cell in pair]
            print(f"| {' | '.join([name, precision, *cells])} |", flush=True)


if __name__ == "__main__":
    measure(*sys.argv[2:]) if sys.argv[1:2] == ["--side"] else main(sys.argv[1:] or WORK)
