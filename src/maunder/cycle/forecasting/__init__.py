"""Forecasts of the sunspot cycle, and their verification.

`hierarchy` is the model. `learning` fits it to the finished cycles, `conditioning` brings in the
months since, and `paths` simulates what follows. `outlook` and `verification` are the entry
points, and `tables` formats their results.
"""
