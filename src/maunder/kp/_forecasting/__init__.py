"""Forecasts of Kp, and their verification.

`state_space` filters the record; `predictors` and `daily_maximum` turn its state into each
day's distribution; `forecaster` fits and caches the two; `paths` draws 3-hourly values that have
those distributions. `outlook` and `verification` are the entry points.
"""
