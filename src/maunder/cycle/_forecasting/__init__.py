"""Forecasts of the sunspot cycle, and their verification.

`hierarchy`, `precursors` and `scatter` are the model, and `history` is what it may know. `learning`
fits it to the finished cycles, `conditioning` brings in the months since, and `paths` simulates
what follows. `outlook`, `replay` and `verification` are the entry points, and `tables` formats
their results.
"""
