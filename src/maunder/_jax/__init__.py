"""Every use of a private or unstable name of JAX, equinox or NumPyro. Each has a canary test."""
