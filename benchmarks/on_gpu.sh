#!/usr/bin/env bash
# The engine's tests and benchmarks on this machine's GPU, from the checkout alone, in ten minutes.
# It needs a CUDA build of JAX, the package's other dependencies and pytest; pypomp is optional.
cd "$(dirname "$0")/.." || exit
export PYTHONPATH="$PWD/src:$PWD${PYTHONPATH:+:$PYTHONPATH}" PYTHONUNBUFFERED=1
export XLA_PYTHON_CLIENT_PREALLOCATE=false # the test files share the card
python -c 'import jax; print(jax.devices("gpu")[0].device_kind, "on JAX", jax.__version__)' || exit
status=0

# Each part has a share of the time, so that a slow one cannot starve the others.
within() { timeout "$@" || { echo "failed or ran out of time: ${*:2}" && status=1; }; }

within 300 xargs -P "$(nproc)" -n 1 python -m pytest -q -o addopts= --confcutdir tests \
  < <(ls -S tests/pomp/*/test_*.py)
within 120 python -m benchmarks.variety
if python -c 'import pypomp' 2>/dev/null; then
  within 160 python benchmarks/speed/run.py --peer-python python --all-cores \
    --size "--particles 5000 --runs 100" consett-filter consett-if2
else
  within 160 python -m benchmarks.calls
fi
exit $status
