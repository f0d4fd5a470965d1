"""Fitting the forecast's three models. Only this folder needs JAX, and a live forecast skips it."""
