"""The coming nights at one place, hour by hour on its own clock."""

from datetime import datetime
from typing import Any, get_args
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from maunder.errors import InputError
from maunder.kp.aurora._magnetic import checked_place, magnetic_latitude
from maunder.kp.aurora._oval import Sky, View, kp_needed, utc_minutes, year_of
from maunder.kp.aurora._sky import DARK_BELOW, DUSK, moon, sun_altitude
from maunder.kp.aurora._visibility import MINUTE, Paths

_DAY = np.timedelta64(1, "D")
_HOUR = pd.Timedelta(hours=1)
_STEP = 10  # minutes between the moments at which the chance is found
_NEAR_BEST = 0.8  # of the best hour's chance
_OFTEN_OVERHEAD = 0.2
_WORTH_NAMING = 0.01
_HOUR_COLUMNS = ["start", "p_horizon", "p_overhead", "kp", "sun_altitude", "moon_altitude"]


def nights(
    paths: ArrayLike,
    times: ArrayLike,
    latitude: float,
    longitude: float,
    *,
    now: datetime | None = None,
    timezone: str | None = None,
    usual: ArrayLike | None = None,
) -> pd.DataFrame:
    """Darkness, the Moon and the chance of aurora on each night that the paths see to its end.

    A night runs from noon to noon in local solar time, and bears the date of its evening.

    Args:
        paths: Kp, by [draw, interval].
        times: The UTC start of each 3-hour interval.
        latitude: In degrees north.
        longitude: In degrees east.
        now: The first night is then the one in progress, or else the coming one, and only the hours
            from then on count. By default it is that of the paths' first day.
        timezone: A name like `"Europe/Oslo"`; by default the place's own.
        usual: Other paths on the same times, whose chance is `p_usual`.

    Returns:
        A row for each night. docs/aurora.md lists the columns and the `attrs`; `hours` makes a
        table of the column `hours`.
    """
    place = latitude, longitude = checked_place(latitude, longitude)
    zone, kp = zone_of(*place, timezone), Paths.checked(paths, times)
    others = None if usual is None else Paths.checked(usual, times)
    noon = round(720 - 4 * longitude) * MINUTE

    def after_dusk(evening: np.datetime64) -> np.ndarray:
        minutes = evening + noon + np.arange(24 * 60) * MINUTE
        return minutes[(sun_altitude(minutes, *place) < DUSK) & (minutes >= since)]

    since, begin = kp.start, kp.start.astype("M8[D]")
    if now is not None:
        since = max(since, utc_minutes(now)[()])
        begin = (since - noon).astype("M8[D]")
        midnight = begin + noon + 720 * MINUTE
        # The last of the dawn twilight is no night to go out in, unless the night is all twilight.
        deepest = max(sun_altitude(midnight, *place), DARK_BELOW)
        if since >= midnight and sun_altitude(since, *place) > min((deepest + DUSK) / 2, DUSK):
            begin += _DAY
    dates = np.arange(begin, (kp.end - noon).astype("M8[D]"), _DAY)
    if not len(dates):
        raise InputError(f"the paths end before the night of {begin} does")
    rows = [_night(kp, others, after_dusk(evening), place, zone) for evening in dates]
    # Near the date line the calendar may be a day off the Sun's, as on the Chatham Islands.
    off = pd.Timestamp(since, tz="UTC").tz_convert(zone).utcoffset() / _HOUR - longitude / 15
    table = pd.DataFrame(rows, pd.DatetimeIndex(dates + round(off / 24) * _DAY, name="date"))
    for name in ("dark_start", "dark_end", "best_start", "best_end"):
        clock = "UTC" if name.startswith("dark") else zone
        table[name] = pd.to_datetime(table[name], utc=True).dt.tz_convert(clock)
    table["moon_lit"] = moon(dates + noon + 720 * MINUTE, *place)[1]
    magnetic = float(magnetic_latitude(*place, year_of(kp.start)))
    table.attrs = dict(magnetic_latitude=magnetic, timezone=zone.key)
    table.attrs |= {f"kp_{view}": float(kp_needed(magnetic, view)) for view in get_args(View)}
    return table


def hours(nights: pd.DataFrame) -> pd.DataFrame:
    """The nights' chances by the hour.

    Args:
        nights: A table from `nights` or `outlook`.

    Returns:
        A row for each hour, indexed by its night's date.
    """
    rows = nights["hours"].explode().dropna()
    return pd.DataFrame(rows.tolist(), rows.index, _HOUR_COLUMNS)


def zone_of(latitude: float, longitude: float, name: str | None) -> ZoneInfo:
    if name is None:
        from tzfpy import get_tz  # its map of the world takes a moment to load

        name = get_tz(longitude, latitude) or "UTC"
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f"{name!r} is not a time zone; give one like Europe/Oslo or UTC") from None


def _night(
    kp: Paths, usual: Paths | None, minutes: np.ndarray, place: tuple[float, float], zone: ZoneInfo
) -> dict[str, Any]:
    """`minutes` are those of the night in which the Sun is low enough for any chance."""
    night: dict[str, Any] = dict(dark_start=None, dark_end=None, dark_hours=0.0)
    night |= dict(p_horizon=0.0, p_overhead=0.0, p_usual=np.nan if usual is None else 0.0)
    night |= dict(best_start=None, best_end=None, moon_up=np.nan, hours=[])
    if not len(minutes):
        return night
    sun = sun_altitude(minutes + np.timedelta64(30, "s"), *place)
    if len(dark := minutes[sun < DARK_BELOW]):
        night |= dict(dark_start=dark[0], dark_end=dark[-1] + MINUTE, dark_hours=len(dark) / 60)
    minutes = minutes[(minutes.astype(int) % _STEP == 0) | (minutes == minutes[0])]
    sky = Sky.at(minutes, *place)

    def chances(rows: np.ndarray | slice) -> dict[str, float]:
        during = minutes[rows], Sky(*(part[rows] for part in sky))
        return {f"p_{view}": float(kp.chance(*during, view)) for view in get_args(View)}

    local = pd.to_datetime(minutes, utc=True).tz_convert(zone)
    hour_of, starts = (local - pd.to_timedelta(local.minute, unit="m")).factorize()
    moon_altitude = moon(utc_minutes(starts) + 30 * MINUTE, *place)[0]
    mean = kp.values[kp.places[:, (minutes - kp.start) // np.timedelta64(3, "h")]].mean(axis=0)
    for hour, start in enumerate(starts):
        rows = hour_of == hour
        sights = dict(sun_altitude=sky.sun[rows].min(), moon_altitude=moon_altitude[hour])
        night["hours"].append(dict(start=start, **chances(rows), kp=mean[rows].mean(), **sights))
    night |= chances(np.s_[:]) | {"moon_up": np.mean(moon_altitude[hour_of] > 0)}
    if usual is not None:
        night["p_usual"] = float(usual.chance(minutes, sky, "horizon"))
    # Near the oval some aurora is in view all night, and the hours differ in how high it stands.
    view = "overhead" if night["p_overhead"] >= _OFTEN_OVERHEAD else "horizon"
    by_hour = np.array([hour[f"p_{view}"] for hour in night["hours"]])
    if by_hour.max() >= _WORTH_NAMING:
        run = np.cumsum(poor := by_hour < _NEAR_BEST * by_hour.max())
        best = starts[~poor & (run == run[by_hour.argmax()])]
        night |= dict(best_start=best[0], best_end=best[-1] + _HOUR)
    return night
