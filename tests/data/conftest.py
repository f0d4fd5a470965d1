import itertools
import json
import time

import pandas as pd
import pytest

from maunder import data


@pytest.fixture
def write(tmp_path_factory):
    """Save text or bytes under a name that says nothing of its format."""
    # Messages quote the path, so one that held the test's name would match what the test expects.
    folder, numbers = tmp_path_factory.mktemp("in"), itertools.count()

    def save(contents):
        path = folder / f"file{next(numbers)}"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return save


@pytest.fixture
def read(write):
    return lambda contents, **columns: data.read(write(contents), columns=data.Columns(**columns))


@pytest.fixture
def set_clock(monkeypatch):
    """Make it a given UTC time."""
    return lambda when: monkeypatch.setattr(time, "time", pd.Timestamp(when, tz="UTC").timestamp)


@pytest.fixture(scope="session")
def days():
    return data.daily()


@pytest.fixture(scope="session")
def months():
    return data.monthly()


@pytest.fixture(scope="session")
def gfz():
    """Rows of the daily record in GFZ's daily layout, all with one value of its flag D."""

    def lines(frame, flag=2):
        text = "# Kp, ap and Ap\n"
        for day, row in frame.fillna(-1).iterrows():
            count = (day.year - 1932) * 365 + day.day_of_year
            text += f"{day:%Y %m %d} {count:5d} {count + 0.5:7.1f} 2500  1"
            text += "".join(f" {row[f'kp_{i}']:6.3f}" for i in range(1, 9))
            text += "".join(f" {row[f'ap_{i}']:4.0f}" for i in range(1, 9))
            text += f"  {row.ap:4.0f} {row.sunspots:3.0f} {row.flux:8.1f} {row.flux_adjusted:8.1f}"
            text += f" {flag}\n"
        return text

    return lines


@pytest.fixture(scope="session")
def celestrak():
    """Rows of the daily record in CelesTrak's two layouts. The last `predicted` are forecasts."""

    def lines(frame, layout, predicted=0):
        kp, ap = ([f"{index}{i}" for i in range(1, 9)] for index in ("KP", "AP"))
        names = ["DATE", "BSRN", "ND", *kp, "KP_SUM", *ap, "AP_AVG", "CP", "C9", "ISN"]
        csv = ",".join([*names, "F10.7_OBS", "F10.7_ADJ", "F10.7_DATA_TYPE"]) + "\n"
        txt = "DATATYPE CssiSpaceWeather\nBEGIN OBSERVED\n"
        for left, (day, row) in zip(range(len(frame), 0, -1), frame.iterrows(), strict=True):
            seen = left > predicted
            shared = " 2323  1" + "".join(f"{10 * row[f'kp_{i}']:3.0f}" for i in range(1, 9))
            shared += f"{10 * row.kp_sum:4.0f}" + "".join(
                f"{row[f'ap_{i}']:4.0f}" for i in range(1, 9)
            )
            shared += f"{row.ap:4.0f} 0.5 2{row.sunspots:4.0f}"
            cells = [*shared.split(), row.flux, row.flux_adjusted, "OBS" if seen else "PRD"]
            csv += f"{day:%Y-%m-%d}," + ",".join(map(str, cells)) + "\n"
            txt += "END OBSERVED\nBEGIN DAILY_PREDICTED\n" * (left == predicted)
            txt += f"{day:%Y %m %d}{shared}{row.flux_adjusted:6.1f} {'0' if seen else ' '}"
            txt += f" 100.0 100.0{row.flux:6.1f} 100.0 100.0\n"
        return {"csv": csv, "txt": txt}[layout]

    return lines


@pytest.fixture(scope="session")
def rtsw():
    """Minutes of Bz as SWPC's magnetometer feed has them, mixed with a spare spacecraft's."""

    def text(start, bz):
        rows = [
            dict(time_tag=f"{time:%FT%T}", active=active, source="DSCOVR" if active else "ACE")
            | dict(bx_gsm=1.0, by_gsm=2.0, bz_gse=50.0, bz_gsm=float(value) if active else 99.0)
            for time, value in zip(
                pd.date_range(start, periods=len(bz), freq="min"), bz, strict=True
            )
            for active in (False, True)
        ]
        return json.dumps(rows[::-1])

    return text


@pytest.fixture(scope="session")
def silso():
    """Rows of the monthly record in SILSO's .csv layout."""

    def lines(frame, flag=1):
        return "".join(
            f"{month:%Y;%m};{row.decimal_year:.3f};{row.sunspots:6.1f}; 10.0;  900;{flag}\n"
            for month, row in frame.fillna(-1).iterrows()
        )

    return lines
