"""The files that orbit tools read: writing our forecasts as them, and reading others' as forecasts.

A format is a module with `read(lines)`, which gives None for text that is not its own, and a
writer where tools take it. `reading` and `writing` list them.
"""
