"""Every use of a private or unstable name of JAX, equinox or NumPyro. Each has a canary test."""

# Before any of its submodules: ArviZ leaves NumPyro half imported, and they would then load twice.
# So each package that uses NumPyro imports this one first.
import numpyro  # noqa: F401
