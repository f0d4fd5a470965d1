"""Where and when aurora can be seen: magnetic latitude, darkness, and Kp during the dark hours."""

from maunder.kp.aurora._outlook import outlook
from maunder.kp.aurora._oval import kp_needed, magnetic_latitude
from maunder.kp.aurora._sun import sun_altitude
from maunder.kp.aurora._visibility import chance_map, nights, paths_of

__all__ = [
    "chance_map",
    "kp_needed",
    "magnetic_latitude",
    "nights",
    "outlook",
    "paths_of",
    "sun_altitude",
]
