"""What is marked as a forecast is never taken for an observation."""

import json

import pytest

from maunder import data
from maunder.errors import InputError

HEAD, PAST, LATER = "date,Kp max\n", "1950-01-01,1\n1950-01-02,2\n", "1950-01-03,7\n1950-01-04,8\n"


OUTLOOK = """:Product: 27-day Space Weather Outlook Table 27DO.txt
:Issued: 2019 Mar 04 0210 UTC
#
#   UTC      Radio Flux   Planetary   Largest
#  Date       10.7 cm      A Index    Kp Index
2019 Mar 04      71          12          4
2019 Mar 05      72           5          2
"""


@pytest.mark.parametrize(
    "text",
    [
        OUTLOOK,
        "Kp forecast for January\n" + HEAD + LATER,
        "# Predicted by our model\n" + HEAD + LATER,
        "Observed and predicted Kp\n" + HEAD + PAST + LATER,
        HEAD + ",(forecast)\n" + LATER,
        HEAD + LATER + "Source: NOAA outlook\n",
        "forecast_date,kp_max\n" + LATER,
        "date,lead_day,kp_max\n1950-01-03,1,7\n1950-01-04,2,8\n",
        "Kp forecast\n" + HEAD + "2950-01-03,7\n",
        json.dumps({"product": "Kp forecast", "rows": [{"date": "1950-01-03", "kp_max": 7}]}),
        json.dumps({"predictions": [{"date": "1950-01-03", "kp_max": 7}]}),
    ],
)
def test_a_product_that_says_it_is_a_forecast_is_known_as_one(write, text):
    assert data.read(write(text)).attrs["kind"] == "forecast"
    with pytest.raises(InputError, match="is a forecast, not observations"):
        data.daily(write(text))


def test_a_column_of_predictions_is_no_observation_even_if_chosen(read, silso, months):
    text = "month,predicted_ssn\n2020-01,12.1\n2020-02,13.5\n"
    for options in ({}, {"sunspots": "predicted_ssn"}):
        with pytest.raises(InputError, match=r"is a forecast"):
            read(text, **options)
    with pytest.raises(InputError, match="as 'Predicted numbers' says"):
        read("# Predicted numbers\n" + silso(months["2020":"2020"]))


@pytest.mark.parametrize(
    "text",
    [
        "# NOAA Space Weather Prediction Center\n" + HEAD + PAST,
        "Kp, to check the forecast\n" + HEAD + PAST,
        "Input for my forecasting project\n" + HEAD + PAST,
        HEAD + PAST + "Note: predicted rows removed\n",
        "Kp and its forecast\ndate,Kp max,Kp forecast\n1950-01-01,1,7\n1950-01-02,2,8\n",
        "Kp forecast\ndate,Kp max,type\n1950-01-01,1,observed\n1950-01-02,2,observed\n",
        "date,Kp max,notes\n1950-01-01,1,weaker than forecast\n1950-01-02,2,forecast was wrong\n",
        "date,Kp max,type\n1950-01-01,1,not predicted\n1950-01-02,2,CME\n",
        json.dumps(
            {"forecast": False, "rows": [["date", "kp_max"], ["1950-01-01", 1], ["1950-01-02", 2]]}
        ),
    ],
)
def test_a_mere_mention_of_forecasts_changes_nothing(write, text):
    assert data.daily(write(text))["kp_max"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("column", "past", "later"),
    [
        ("type", "OBS", "PRD"),
        ("type", "observed", "NOAA forecast"),
        ("source", "Space Weather Prediction Center", "27-day outlook"),
        ("remark", "", "3-day forecast (SWPC)"),
        ("remark", "ok", "Predicted*"),
        ("status", "actual", "model_projection"),
        ("kind", "measured", "expected"),
        ("is_forecast", "0", "1"),
        ("Forecast?", "", "x"),
        ("predicted_flag", "no", "yes"),
        ("observed", "TRUE", "FALSE"),
    ],
)
def test_a_marked_row_is_left_out_and_mentioned(read, column, past, later):
    text = f"Observed and forecast Kp\ndate,kp_max,{column}\n1950-01-01,1,{past}\n"
    frame = read(text + f"1950-01-02,2,{past}\n1950-01-03,2.2,{later}\n")
    assert (frame.attrs["kind"], frame["kp_max"].tolist()) == ("daily", [1, 2])
    assert "1 row(s) marked as forecasts are left out, from line 5" in frame.attrs["notes"][0]


def test_swpcs_estimated_rows_are_forecasts_under_any_column_name(read):
    marks = enumerate(["observed", "estimated", "predicted"], 1)
    rows = "".join(f"1950-01-0{i},{i},{mark}\n" for i, mark in marks)
    assert read("date,kp_max,what\n" + rows)["kp_max"].tolist() == [1]


def test_a_mark_that_only_some_records_have(read):
    records = [{"date": f"1950-01-{day:02}", "kp_max": 2} for day in range(1, 13)]
    records[10:] = [record | {"kp_max": 8, "forecast": True} for record in records[10:]]
    assert read(json.dumps(records))["kp_max"].tolist() == [2] * 10


@pytest.mark.parametrize(
    "text",
    [
        HEAD + PAST + "# Forecast\n" + LATER,
        HEAD + PAST + "Forecast,\n" + LATER,
        "Observed and predicted Kp\n# Observed\n" + HEAD + PAST + "# Predicted\n" + HEAD + LATER,
        "# Forecast\n" + HEAD + LATER + "# Observed\n" + PAST,
    ],
)
def test_rows_under_a_heading_are_marked_by_it(write, text):
    assert data.daily(write(text))["kp_max"].tolist() == [1, 2]


@pytest.mark.parametrize("marks", [("O", "P"), ("observed", "model"), ("OBS", "F")])
def test_an_unknown_mark_beside_observed_ones_is_refused(read, marks):
    with pytest.raises(InputError, match=r"line 3.*neither observed nor forecast"):
        read("date,kp_max,status\n1950-01-01,1,{}\n1950-01-02,7,{}\n".format(*marks))


def test_a_log_of_aurora_observed_keeps_every_night(read):
    rows = "".join(f"1950-01-0{i},{i},{seen}\n" for i, seen in enumerate(["no", "yes", "no"], 1))
    assert read("date,kp_max,observed\n" + rows)["kp_max"].tolist() == [1, 2, 3]
