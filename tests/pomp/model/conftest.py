import jax
import pytest


@pytest.fixture(scope="module", autouse=True)
def unoptimised():
    """These tests compile many models, and hardly run them."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
