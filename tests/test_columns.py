import json

import numpy as np
import pandas as pd
import pytest

import tbmjax
from tbmjax import InputError


@pytest.fixture(scope="module")
def table():
    """The load is 3 for each unit of the valve, on a large level that wanders, with noise of 0.5."""
    rng = np.random.default_rng(0)
    valve = rng.uniform(0, 10, 400)
    load = 1e7 + np.cumsum(rng.normal(0, 0.1, 400)) + 3 * valve + rng.normal(0, 0.5, 400)
    return pd.DataFrame({"ring": np.arange(1, 401), "Valve 7": valve, "Load X": load})


def test_a_given_column_brings_the_error_down_to_the_noise(table):
    alone, informed = (
        tbmjax.forecast(tbmjax.read_log(table), "Load X", given=given).scores for given in ((), "Valve 7")
    )
    assert informed.mae["tbmjax", 1] < 0.6 and alone.mae["last_value", 1] > alone.mae["tbmjax", 1] > 6


def test_planned_values_after_the_last_reading_are_forecast_as_they_would_be_scored(table):
    planned = table.assign(**{"Load X": table["Load X"].mask(table.index >= 395)})
    ahead, scored = (
        tbmjax.forecast(tbmjax.read_log(one), "Load X", given="Valve 7", start=300) for one in (planned, table)
    )
    found = scored.predictions.query("model == 'tbmjax' and row - horizon == 394")
    np.testing.assert_allclose(ahead.table[["predicted", "lower"]], found[["predicted", "lower"]], atol=0.01, rtol=0)


def test_no_method_sees_a_later_row(table):
    changed = table.assign(**{"Load X": table["Load X"] + 50 * (table.index > 390)})
    before, after = (
        tbmjax.forecast(tbmjax.read_log(one), "Load X", start=388, methods="all").predictions.query(
            "row - horizon <= 390"
        )
        for one in (table, changed)
    )
    pd.testing.assert_frame_equal(before.drop(columns="measured"), after.drop(columns="measured"))


@pytest.mark.parametrize("options", [{"target": "Lod"}, {"given": "Load X"}, {"horizons": [0]}, {"start": 3}], ids=str)
def test_what_cannot_be_forecast_is_refused(table, options):
    with pytest.raises(InputError):
        tbmjax.forecast(tbmjax.read_log(table), **{"target": "Load X"} | options)


def test_the_command_writes_predictions_in_the_logs_units(drive, run, tmp_path):
    drive.tables["rings.csv"].to_csv(tmp_path / "rings.csv", index=False)
    run("forecast", tmp_path / "rings.csv", "--target", "speed", "--horizon", 2, "--out", tmp_path / "out")
    found = json.loads((tmp_path / "out" / "metrics.json").read_text())
    predictions = pd.read_csv(tmp_path / "out" / "predictions.csv").query("model == 'tbmjax'")
    np.testing.assert_allclose(predictions.measured, drive.tables["rings.csv"].speed[predictions.row])
    assert found["unit"] == "mm/min" and found["next_ring"] == 641 and found["forecast"][0]["horizon"] == 2


def test_a_speed_is_never_forecast_below_zero_and_a_large_figure_keeps_its_digits(table):
    speed = np.random.default_rng(1).gamma(2, 15, len(table))
    log = tbmjax.read_log(table.assign(**{"speed (mm/min)": speed}))
    assert tbmjax.forecast(log, "speed").table.lower.min() == 0
    found = tbmjax.forecast(log, "Load X")
    assert f"should be {found.table.predicted[0]:.0f} " in found.answer


def test_the_empty_cells_of_planned_rows_are_no_missing_readings(table, tmp_path):
    table = table.assign(**{"torque (kN*m)": table["Load X"] - 1e7 + 3000, "thrust (kN)": 9000.0 + table["Valve 7"]})
    table.loc[395:, ["Load X", "torque (kN*m)", "thrust (kN)"]] = np.nan
    table.loc[[10, 20], "thrust (kN)"] = np.nan
    table.to_csv(tmp_path / "log.csv", index=False)
    notes = tbmjax.forecast(tbmjax.read_log(tmp_path / "log.csv"), "torque", given="Valve 7").notes
    assert [note for note in notes if "without a reading" in note] == ["Cells without a reading in thrust (kN): 2."]
    assert any("taken as planned: 5" in note for note in notes)


def test_the_forecast_is_the_median_move_and_not_the_mean():
    """A channel that stands still in four rows of five, and else rises, is best forecast by its last value."""
    rng = np.random.default_rng(2)
    level = np.cumsum(rng.exponential(1, 3000) * (rng.random(3000) < 0.2))
    scores = tbmjax.forecast(tbmjax.read_log(pd.DataFrame({"a": level, "b": 1})), "a", horizons=[1]).scores
    assert scores.mae["tbmjax", 1] < 1.15 * scores.mae["last_value", 1]  # The mean move would give 1.64.
