"""Where and when aurora can be seen: the oval, the sky, and Kp during the dark hours."""

from maunder.kp.aurora._magnetic import magnetic_latitude, magnetic_time
from maunder.kp.aurora._nights import hours, nights
from maunder.kp.aurora._outlook import Prospect, describe, outlook, prospect
from maunder.kp.aurora._oval import chance, kp_needed
from maunder.kp.aurora._sky import moon, sun_altitude
from maunder.kp.aurora._visibility import chance_map, paths_of

__all__ = [
    "Prospect",
    "chance",
    "chance_map",
    "describe",
    "hours",
    "kp_needed",
    "magnetic_latitude",
    "magnetic_time",
    "moon",
    "nights",
    "outlook",
    "paths_of",
    "prospect",
    "sun_altitude",
]
