"""Kp, sunspot numbers and radio flux: the bundled record, downloads and users' files."""

from maunder.data._record import daily, monthly, window

__all__ = ["daily", "monthly", "window"]
