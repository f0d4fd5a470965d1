"""Figures of results: a module for each analysis, whose functions return matplotlib figures."""
