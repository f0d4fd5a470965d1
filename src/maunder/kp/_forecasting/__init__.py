"""Forecasts of Kp, and their verification.

`state_space` filters the record; `predictors` and `daily_maximum` turn its state into each day's
distribution. `cues` adds the latest Kp and `wind`, from which `intervals` gives the next hours',
and `near_days` makes the two agree. `paths` draws 3-hourly values that have those distributions.
`forecaster` finds the coefficients: shipped, cached, or by `fitting`. The entry points are
`outlook`, `verification` and `slot_verification`.
"""
