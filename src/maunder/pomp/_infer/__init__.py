"""Fitting: the methods, the loop that iterates them, and checkpoints."""
