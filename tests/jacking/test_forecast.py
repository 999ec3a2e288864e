import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tbmjax
from tbmjax import InputError, jacking, simulate
from tbmjax.jacking.readings import readings_of
from tbmjax.site import store

DISTANCE = np.arange(2.0, 301, 2)
NOISE = np.random.default_rng(0).normal(1, 0.02, len(DISTANCE))
PROJECT = {"pipe": {"outer_diameter_m": 1.5}, "jacking": {"length_m": 450, "jacks_kn": 6000}}


def log_of(force, project=PROJECT, **columns):
    return tbmjax.read_log(pd.DataFrame({"distance": DISTANCE, "jacking_force": force * NOISE, **columns}), project)


@pytest.fixture(scope="module")
def simulated():
    return simulate.jacking(7).log("drive-3.csv")


def test_unloaded_rows_stations_and_mistyped_distances_are_told_apart():
    table = pd.DataFrame({"distance": np.arange(30.0) * 3, "jacking_force": 900.0 + np.arange(30), "active_station": 0})
    table.loc[4, "jacking_force"] = 100
    table.loc[6, "distance"] = 1800
    table.loc[9, "active_station"] = 2
    found = readings_of(tbmjax.read_log(table))
    assert found.excluded() == {"unloaded": [4], "missing": [6]}
    assert np.flatnonzero(found.stations).tolist() == list(range(9, 16)) and found.stations.max() == 1


def test_it_finds_a_new_friction_and_the_next_station():
    found = jacking.predict(log_of(800 + 3 * DISTANCE + 20 * np.maximum(DISTANCE - 150, 0)))
    assert found.friction_kn_per_m == pytest.approx(23, abs=5) and found.end["lower_kn"] < 8150 < found.end["upper_kn"]
    assert found.chance_over_limit > 0.5 and 320 < found.next_station_m < 360
    assert found.outlook.eval("0.8 * 4700 < lower < predicted < upper < 2 * 8150").all()


def test_before_the_log_says_anything_the_forecast_is_the_design():
    project = {
        "pipe": {"outer_diameter_m": 2.0, "wall_m": 0.2},
        "jacking": {"length_m": 400, "bore_diameter_m": 2.04, "cover_m": 8},
        "ground": {"soils": {"gravel": {"kind": "gravel"}}},
    }
    design = jacking.design(project)
    first = pd.DataFrame({"distance": [0.0, 0.1], "jacking_force": design.forces.p50[0]})
    found = jacking.predict(tbmjax.read_log(first, project))
    assert found.end["predicted_kn"] == pytest.approx(design.peak_percentiles_kn["p50"], rel=1e-3)


def test_with_a_station_it_follows_the_main_jacks_section_from_the_face():
    working = DISTANCE > 190
    found = jacking.predict(log_of(500 + 5 * DISTANCE - 700 * working, active_station=1 * working))
    assert found.distance_m == 300 and found.table.distance_m.tolist() == [310, 330, 400]
    np.testing.assert_allclose(found.table.predicted, 5 * found.table.distance_m - 200, rtol=0.04)
    np.testing.assert_allclose(found.sections.now_kn, [700, 1300], rtol=0.1)


def test_horizons_count_from_the_face_when_the_last_readings_are_unloaded():
    found = jacking.predict(log_of(np.where(DISTANCE > 292, 10, 500 + 10 * DISTANCE)), horizons=[10])
    assert found.table.predicted[0] == pytest.approx(3600, rel=0.015)


@pytest.mark.parametrize("station", [0, 1])
def test_a_limit_that_was_passed_is_a_warning_though_the_force_fell_again(station):
    force = np.where((DISTANCE > 290) & (DISTANCE < 300), 6600, 500 + 10 * DISTANCE)
    found = jacking.predict(log_of(force, active_station=station * (DISTANCE > 270)))
    assert found.chance_over_limit == 1 and "first at 292 m (row 145) and last at 298 m" in found.warnings[0]
    assert found.table.lower[0] < 3600 < found.table.upper[0]


def test_a_change_of_unit_and_a_distance_that_counts_down_are_refused():
    with pytest.raises(InputError, match=r"rows 100-149.*unit"):
        jacking.predict(log_of((2000 + 10 * DISTANCE) / np.where(DISTANCE > 200, 9.81, 1)))
    table = pd.DataFrame({"distance": 500 - DISTANCE, "jacking_force": 900 * NOISE, "time": 1.7e9 + 3600 * DISTANCE})
    with pytest.raises(InputError, match="does not grow"):
        jacking.fit(tbmjax.read_log(table))


@pytest.mark.parametrize("slope", [0.0, 2.0])
def test_a_log_without_noise_and_with_a_mistyped_first_distance_is_forecast_along_its_line(slope):
    distance = np.arange(1.0, 201)
    table = pd.DataFrame({"distance": np.append(1000, distance[1:]), "jacking_force": 900 + slope * distance})
    row = jacking.predict(tbmjax.read_log(table), horizons=[30]).table.iloc[0]
    assert row.lower < 900 + slope * 230 < row.upper
    assert row.predicted == pytest.approx(900 + slope * 230, rel=0.02)


def test_evaluate_scores_what_predict_would_have_said(simulated, compiling_nothing):
    scored = jacking.evaluate(simulated, horizons=[30], start=30).predictions.query("model == 'tbmjax'")
    origins = readings_of(simulated).origins(30)
    jacking.predict(simulated)
    for case in scored[::20].itertuples():
        known = simulated.select(slice(origins[case.row] + 1))
        ahead = simulated["distance"][case.row] - known["distance"].max()
        with compiling_nothing():
            said = [jacking.predict(known, model, horizons=[ahead]) for model in (None, jacking.fit(known))]
        for found in said:
            bounds = found.table[["predicted", "lower", "upper"]].iloc[0]
            np.testing.assert_allclose(bounds, [case.predicted, case.lower, case.upper], rtol=1e-5)


def test_the_nowcast_learns_from_a_channel_of_the_same_row():
    pressure = np.random.default_rng(1).normal(1, 0.15, len(DISTANCE))
    force = (2000 + 10 * DISTANCE) * pressure**0.5
    errors = [
        jacking.evaluate(log_of(force, **columns), horizons=[0]).scores.mae["tbmjax", 0]
        for columns in ({"face_pressure (bar)": pressure}, {})
    ]
    assert errors[0] < 0.7 * errors[1]


def test_a_model_of_format_1_keeps_every_draw():
    path = Path(__file__).parents[1] / "models" / "format-1" / "jacking.tbm"
    twins = tbmjax.load_model(path).twins
    friction_drift = twins.layer_spread * np.sqrt(2 / twins.layer_length)
    kept = np.column_stack([twins.noise, twins.excess, twins.drift, friction_drift, twins.layer_length])
    np.testing.assert_allclose(kept, store.read_stored(path).arrays["draws"], rtol=1e-6)


def test_a_model_of_format_1_forecasts_about_as_it_did_and_saves_again(tmp_path):
    folder = Path(__file__).parents[1] / "models" / "format-1"
    log = tbmjax.read_log(folder / "drive.csv", folder / "project.toml")
    model = tbmjax.load_model(folder / "jacking.tbm")
    table = model.predict(log).table
    np.testing.assert_allclose(table.predicted, json.loads((folder / "answers.json").read_text())["jacking"], rtol=0.05)
    model.save(tmp_path / "again")
    pd.testing.assert_frame_equal(tbmjax.load_model(tmp_path / "again").predict(log).table, table)


def test_every_method_nowcasts_the_same_rows():
    drives = simulate.jacking(7)
    methods = ["tbmjax", "dann", "paper", "mlp", "lstm", "svr", "forest", "physics"]
    found = jacking.evaluate([drives.log(name) for name in drives.tables], horizons=[0], start=95, methods=methods)
    rows = found.predictions.groupby("model").row.agg(tuple)
    assert len(rows) == 9 and rows.nunique() == 1
    assert np.isfinite(found.predictions.predicted).all()


def test_the_real_drive_is_followed_to_its_end(data):
    log = tbmjax.read_log(data / "jacking" / "avn1200.csv", data / "jacking" / "avn1200.toml")
    found = jacking.predict(log)
    assert found.distance_m == pytest.approx(556.4, abs=0.1) and found.sections is not None
    assert found.outlook.eval("0 < lower < predicted < upper").all()


def test_a_model_of_ones_own_sees_the_log_only_up_to_each_origin():
    def fit_fn(known):
        return lambda log, horizon: np.asarray(log["jacking_force"])[-1]

    found = jacking.evaluate(log_of(500 + 10 * DISTANCE), horizons=[10], methods=["theil_sen", {"held": fit_fn}])
    predicted = found.predictions.pivot(index="row", columns="model", values="predicted")
    np.testing.assert_allclose(predicted.held, ((500 + 10 * DISTANCE) * NOISE)[-len(predicted) - 5 : -5])


@pytest.mark.parametrize("distance", [450 - DISTANCE, 12_500 - DISTANCE, 12_000 + DISTANCE, DISTANCE - 450])
def test_a_distance_to_go_or_a_chainage_is_refused_in_a_log_without_a_time(distance):
    with pytest.raises(InputError, match="from the shaft"):
        jacking.predict(log_of(500 + 10 * DISTANCE, distance=distance))


def test_a_log_with_its_newest_row_first_gives_the_same_forecast():
    table = pd.DataFrame({"distance": DISTANCE, "jacking_force": (500 + 10 * DISTANCE) * NOISE})
    usual, turned = (jacking.predict(tbmjax.read_log(rows, PROJECT)) for rows in (table, table[::-1].copy()))
    assert turned.end == usual.end


@pytest.mark.parametrize("force_at_start, warned", [(300, True), (9000, False)])
def test_a_log_that_begins_far_along_must_have_the_force_of_that_place(force_at_start, warned):
    log = log_of(force_at_start + 10 * DISTANCE, {"pipe": {"outer_diameter_m": 1.5}}, distance=900 + DISTANCE)
    assert any("far too low" in warning for warning in jacking.predict(log).warnings) == warned


@pytest.mark.parametrize("rows", [1, 2, 3, 5, 8, 12])
def test_a_steep_climb_is_a_warning_whether_or_not_the_twin_has_followed_it(rows):
    climb = 1 + 0.3 * (np.arange(len(DISTANCE)) - (len(DISTANCE) - rows - 1)).clip(0)
    found = jacking.predict(log_of((500 + 10 * DISTANCE) * climb))
    (warning,) = (warning for warning in found.warnings if "stuck" in warning)
    assert warning.values["force"] == pytest.approx(3500 * climb[-1] * NOISE[-1])
    if rows <= 5:
        assert warning.values["expected"] == pytest.approx(3500, rel=0.03)


def test_the_force_that_comes_back_when_a_station_stops_is_no_climb():
    pushing = (DISTANCE > 250) & (DISTANCE < 276)
    relieved = (DISTANCE > 250) & (DISTANCE < 296)
    found = jacking.predict(log_of(500 + 10 * DISTANCE - 1500 * relieved, active_station=pushing.astype(int)))
    assert not any("stuck" in warning for warning in found.warnings)


def test_a_force_that_rises_while_the_face_stands_is_a_warning():
    stuck = jacking.predict(log_of(500 + 10 * DISTANCE, distance=np.minimum(DISTANCE, 200)))
    assert any("stuck" in warning for warning in stuck.warnings)
    assert not any("stuck" in warning for warning in jacking.predict(log_of(500 + 10 * DISTANCE)).warnings)
