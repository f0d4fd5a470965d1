"""Fits of one cycle: `analysis` fits `shapes`, with `priors`, to a `span` through `models`."""
