"""Passes through the data: the sweep and its parts, filters, likelihoods and simulation."""
