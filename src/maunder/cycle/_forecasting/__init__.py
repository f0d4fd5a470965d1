"""Forecasts of the sunspot cycle, and their verification.

`hierarchy` and `scatter` are the model, and `history` is what it may know. `learning` fits it to
the finished cycles, `conditioning` brings in the months since, and `paths` simulates what follows.
`outlook` and `verification` are the entry points, and `tables` formats their results.
"""
