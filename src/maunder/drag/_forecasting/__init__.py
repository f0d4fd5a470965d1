"""Forecasts of flux and Ap, and their verification.

`history` is what a forecast may know. Over the first weeks `rotation` forecasts the flux, and
`storms` turns the Kp forecast into ap. Further on, `levels` turns the cycle forecast into the
smoothed flux and Ap, and `weather` lays years of the record over those. `paths` joins the two
ranges. `replay` forecasts from many origins. `outlook` and `verification` are the entry points.
"""
