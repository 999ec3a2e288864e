import json

import numpy as np
import pandas as pd
import pytest

import tbmjax
from tbmjax import InputError, posture, simulate
from tbmjax.site import DEVIATIONS

HORIZONTAL = ["head_horizontal", "tail_horizontal"]


@pytest.fixture(scope="module")
def table(drive):
    return drive.tables["rings.csv"][:300]


@pytest.fixture(scope="module")
def read(drive):
    return lambda table, **sections: tbmjax.read_log(table, drive.project | sections)


@pytest.fixture(scope="module")
def log(table, read):
    return read(table)


@pytest.fixture(scope="module")
def model(log):
    return posture.fit(log.select(slice(250)))


def shifted(table, columns, by, rows=slice(None)):
    table = table.copy()
    table.loc[table.index[rows], columns] += by
    return table


def sideways(settings):
    return settings["jack_pressure_B"] - settings["jack_pressure_D"]


def test_evaluate_scores_exactly_what_predict_said(log):
    scored = (
        posture.evaluate(log, start=270).predictions.query("model == 'tbmjax'").set_index(["row", "horizon", "target"])
    )
    for origin in (269, 283):
        said = posture.predict(log.select(slice(origin + 1))).table.query("horizon in (1, 5)")
        found = scored.loc[list(zip(origin + said.horizon, said.horizon, said.target, strict=True))]
        columns = ["predicted", "lower", "upper"]
        np.testing.assert_allclose(found[columns], said[columns], atol=1e-3)


def test_given_settings_scores_the_what_if_with_the_logged_pressures(log, table):
    scored = posture.evaluate(log, horizons=[5], start=295, given_settings=True).predictions
    said = posture.predict(log.select(slice(295)), settings=table.filter(like="jack_pressure")[295:].to_dict("records"))
    found = scored.query("model == 'tbmjax' and row == 299").predicted
    np.testing.assert_allclose(found, said.table.query("horizon == 5").predicted, atol=1e-3)


@pytest.mark.parametrize("horizon", [1, 5])
def test_no_method_sees_a_later_row_not_even_its_pressures(table, read, horizon):
    def own(log):
        return lambda log, horizon: log.logged(DEVIATIONS)[-3:].mean()

    table = table[:70]
    changed = shifted(table, [*DEVIATIONS, "jack_pressure_A", "thrust"], 7.0, slice(66 - horizon, None))
    methods = ["tbmjax", "physics", "no_physics", "lightgbm", {"own": own}]
    before, after = (
        posture.evaluate(read(one), horizons=[horizon], start=64, methods=methods).predictions.drop(columns="measured")
        for one in (table, changed)
    )
    pd.testing.assert_frame_equal(before.query("row <= 65"), after.query("row <= 65"))
    assert set(before.model) == {*methods[:4], "own", "last_value"} and not before.equals(after)


@pytest.mark.parametrize("name", ["zhanjiang", "tsjy"])
def test_a_real_drive_is_scored_as_it_was_logged_spikes_and_all(data, name):
    log = tbmjax.read_log(data / "posture" / f"{name}.csv", data / "posture" / f"{name}.toml").select(slice(420))
    found = posture.evaluate(log, horizons=[1], start=380)
    assert found.predictions.eval("lower <= predicted <= upper").all()
    assert found.scores.mae["last_value", 1] == pytest.approx(log.logged(DEVIATIONS).diff().abs()[380:].mean().mean())


def test_a_model_needs_no_refitting_and_at_answers_as_of_an_earlier_ring(log, model):
    pd.testing.assert_frame_equal(model.predict(log).table, posture.predict(log).table)
    earlier = model.predict(log, at=200)
    pd.testing.assert_frame_equal(earlier.table, posture.predict(log.select(slice(200))).table)
    assert model.advise(log, at=200).settings == posture.advise(log, at=200).settings
    assert earlier.next_ring == 201 and "ring 205" in earlier.answer


def test_both_plans_of_advice_are_what_predict_says(log, model):
    advice = model.advise(log)
    assert not advice.keeps_pressures
    rms = np.sqrt((advice.expected.set_index("plan")[list(DEVIATIONS)] ** 2).mean(axis=1).groupby("plan").mean())
    assert f"{rms['advised']:.0f} mm off the line on average, against {rms['held']:.0f} mm" in advice.answer
    for name, settings, tolerance in (("held", "held", 0), ("advised", advice.planned_settings, 1e-3)):
        expected = advice.expected.query("plan == @name and horizon <= 5")
        said = model.predict(log, settings).table
        for column, suffix in (("predicted", ""), ("lower", "_lower"), ("upper", "_upper")):
            found = expected[[name + suffix for name in DEVIATIONS]].to_numpy().ravel()
            np.testing.assert_allclose(found, said[column], rtol=0, atol=tolerance)


def test_more_pressure_on_the_right_turns_the_forecast_left(log, model, table):
    held = model.predict(log, "held").table
    pushed = model.predict(log, {"jack_pressure_B": table.jack_pressure_B.iloc[-1] + 30}).table
    change = (pushed.predicted - held.predicted)[held.horizon == 5].to_numpy()
    assert change[0] < -1 and np.abs(change[[1, 3]]).max() < 1e-3


@pytest.mark.parametrize("settings", ["hold", {"speed": 30}, {"jack_pressure_A": -5}, {"key_position": 3}, [1, 2]])
def test_a_what_if_that_cannot_be_answered_is_refused(log, model, settings):
    with pytest.raises(InputError):
        model.predict(log, settings)


@pytest.mark.parametrize("goal", posture.GOALS)
def test_a_head_off_to_the_right_is_steered_left_at_the_same_thrust_within_the_limits(table, read, goal):
    right, left = (posture.advise(read(shifted(table, HORIZONTAL, by)), goal=goal) for by in (50, -50))
    assert sideways(right.settings) > sideways(right.current) > sideways(left.settings)
    assert sum(right.settings.values()) == pytest.approx(sum(right.current.values()))
    assert all(abs(right.settings[name] - right.current[name]) <= 40 + 1e-4 for name in right.settings)
    assert "At ring 300 the head reads" in right.warnings[0] and "mm left, beyond the limit" in left.warnings[0]


def test_a_limit_that_binds_is_a_warning(table, read):
    advice = posture.advise(read(shifted(table, HORIZONTAL, 50), limits={"jack_pressure_step_bar": 2.0}))
    assert any("limit on a ring's change holds the advice back" in warning for warning in advice.warnings)


@pytest.mark.parametrize("columns", [["head_horizontal"], HORIZONTAL], ids=["a slip", "a survey or a spike"])
def test_one_doubtful_reading_moves_advice_by_less_than_a_usual_step(table, read, log, model, columns):
    clean = model.advise(log)
    doubted = model.advise(read(shifted(table, columns, 25, slice(-1, None))))
    usual = table.filter(like="jack_pressure").diff().abs().mean().mean()
    assert max(abs(doubted.settings[name] - clean.settings[name]) for name in clean.settings) < usual
    assert len(doubted.warnings) > len(clean.warnings)


def test_advice_on_a_grown_log_compiles_nothing(rings, model, compiling_nothing):
    model.advise(rings.select(slice(300))).forecast  # noqa: B018
    with compiling_nothing():
        assert len(posture.advise(rings.select(slice(601))).forecast.table) == 20


def test_advice_refuses_unknown_groups_and_contradicted_signs_with_a_model_too(drive, table, read, model):
    with pytest.raises(InputError, match="jack_groups"):
        posture.advise(tbmjax.read_log(table))
    with pytest.raises(InputError, match="horizontal deviation moves against the jacks"):
        model.advise(read(table.assign(**{name: -table[name] for name in HORIZONTAL})))
    turned = drive.project["machine"] | {"jack_groups": {"A": 90, "B": 180, "C": 270, "D": 0}}
    with pytest.raises(InputError, match="jacks of the other axis"):
        posture.advise(read(table, machine=turned))


def test_a_log_without_any_effect_says_so():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(np.cumsum(rng.normal(size=(200, 4)), 0), columns=list(DEVIATIONS))
    table[[f"jack_pressure_{side}" for side in ("top", "right", "bottom", "left")]] = rng.normal(100, 5, (200, 4))
    assert sum("no clear effect" in said for said in posture.advise(tbmjax.read_log(table)).warnings) == 2


def test_a_head_that_leaps_to_zero_is_no_reading(table, read, model):
    off = shifted(table, HORIZONTAL, 40)
    off.loc[295:, ["head_horizontal", "head_vertical"]] = 0.0
    with pytest.raises(InputError, match=r"rows 295-299.*head_horizontal"):
        model.advise(read(off))


def test_a_shield_that_travels_is_followed_though_its_cutterheads_sensors_all_read_zero(drive, table):
    table = table.drop(columns=["ring", "chainage"])
    table = shifted(table, HORIZONTAL, np.linspace(0, 30, 15)[:, None], slice(-15, None))
    table.loc[285:, ["speed", "rpm", "torque", "penetration"]] = 0.0
    found = posture.predict(tbmjax.read_log(table, {"machine": drive.project["machine"]}))
    assert found.table.last_value[0] == pytest.approx(table.head_horizontal.iloc[-1]) and found.warnings


def test_a_mistyped_pressure_and_one_beyond_the_limits_are_warnings(table, read, log, model):
    mistyped = read(shifted(table.drop(columns="thrust"), ["jack_pressure_B"], 80, slice(-1, None)), columns={})
    assert any("jack_pressure_B changed more" in warning for warning in model.advise(mistyped).warnings)
    assert any("Outside the project" in warning for warning in model.predict(log, {"jack_pressure_A": 600}).warnings)


def test_a_dead_jack_sensor_stops_advice_but_not_the_forecast(table, read, model):
    dead = read(table.assign(jack_pressure_B=table.jack_pressure_B.mask(table.index >= 297, 0.0)))
    with pytest.raises(InputError, match=r"rows 297-299.*jack_pressure_B"):
        model.advise(dead)
    assert any("jack_pressure_B" in warning for warning in model.predict(dead).warnings)


def test_a_log_by_time_is_forecast_and_scored_by_ring(drive):
    stream = tbmjax.read_log(drive.tables["stream.csv"].query("ring <= 60")[::20], drive.project)
    rows = posture.evaluate(stream, horizons=[1]).predictions.row.unique()
    assert stream["ring"][rows].tolist() == list(range(49, 61)) and posture.fit(stream).training.rows == 60


def test_in_closed_loop_advice_brings_the_shield_back():
    drive = simulate.ShieldDrive(7).run(120)
    model = posture.fit(drive.log())
    drive.shift(0.06)
    for _ in range(40):
        drive.advance(model.advise(drive.log()).settings)
    assert np.abs(drive.truth.head_horizontal[-10:]).max() < 0.025


def test_the_command_line_asks_the_same_questions(drive, table, log, run, tmp_path):
    drive.write(tmp_path)
    common = (tmp_path / "rings.csv", "--project", tmp_path / "project.toml", "--at", 300, "--json")
    for options, settings in (
        (["--hold"], "held"),
        (["--set", "jack_pressure_A=90/95"], {"jack_pressure_A": [90, 95]}),
    ):
        found = json.loads(run("posture", "predict", *common, *options).stdout)
        expected = posture.predict(log, settings=settings).table.predicted
        np.testing.assert_allclose([row["predicted"] for row in found["forecast"]], expected, atol=1e-3)
    assert "QUANTITY=VALUE" in run("posture", "predict", *common, "--set", "jack_pressure_A", code=2).output
