"""CPU time to read the whole daily record in three layouts, and ten times as much.

python benchmarks/read_speed.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from maunder import data

KP_INTERVALS = [f"kp_{i}" for i in range(1, 9)]
AP_INTERVALS = [f"ap_{i}" for i in range(1, 9)]


def user_table(frame):
    return frame.round(2).to_csv(date_format="%d.%m.%Y", sep=";", decimal=",")


def gfz_daily(frame):
    dates, count = frame.index, np.arange(len(frame))
    time = pd.DataFrame(
        dict(y=dates.year, m=dates.month, d=dates.day, n=count, mid=count + 0.5), dates
    )
    names = [*KP_INTERVALS, *AP_INTERVALS, "ap", "sunspots", "flux", "flux_adjusted"]
    values = frame[names].round(3)
    table = pd.concat([time.assign(rotation=2000, day=1), values.assign(flag=2)], axis=1)
    return table.to_csv(sep=" ", header=False, index=False)


def three_hourly(frame):
    times = pd.date_range(frame.index[0], periods=8 * len(frame), freq="3h", name="time")
    return pd.Series(frame[KP_INTERVALS].to_numpy().ravel().round(3), times, name="Kp").to_csv()


if __name__ == "__main__":
    record = data.daily().tz_localize(None)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "record"
        for layout in (gfz_daily, user_table, three_hourly):
            for copies in (1, 10):
                days = pd.date_range(
                    end=record.index[-1], periods=copies * len(record), name="date"
                )
                path.write_text(layout(pd.concat([record] * copies).set_axis(days)))
                started = time.process_time()
                assert data.read(path)["kp_max"].count() == len(days)
                seconds, size = time.process_time() - started, path.stat().st_size / 2**20
                print(f"{layout.__name__:13}{len(days):8,} days {size:5.1f} MiB {seconds:6.2f} s")
