import jax
import pytest


@pytest.fixture
def compilations():
    """A list that gets the name of each program that is compiled, or fetched from the cache."""
    found = []

    def listen(event, seconds, fun_name="", **_):
        if event.endswith("backend_compile_duration"):
            found.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield found
    jax.monitoring.unregister_event_duration_listener(listen)
