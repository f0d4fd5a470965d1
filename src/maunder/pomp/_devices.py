"""Replication over devices."""

import os

import jax


def use_all_cores() -> None:
    """Give JAX one CPU device for each core. Call it before JAX computes anything."""
    if jax.config.jax_num_cpu_devices < 0:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        jax.config.update("jax_num_cpu_devices", cores or 1)
