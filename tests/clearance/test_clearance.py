import numpy as np
import pandas as pd
import pytest

import tbmjax
from tbmjax import InputError, clearance, posture, simulate
from tbmjax.twin.outline import DEGREES, Outline


@pytest.fixture(scope="module")
def model(rings):
    return clearance.fit(rings)


def with_project(drive, **sections):
    return tbmjax.read_log(
        drive.tables["rings.csv"], drive.project | {name: drive.project[name] | keys for name, keys in sections.items()}
    )


def test_the_smallest_gap_can_lie_between_the_gauges():
    gaps = np.array([20, 40, 40, 20])
    around = Outline.of(np.radians([0, 90, 180, 270]), gaps)(gaps)
    assert around.min() == pytest.approx(15.9, abs=0.1) and DEGREES[around.argmin()] == 315


@pytest.mark.parametrize("gauges", [(0, 90, 180, 270), (10, 130, 250)])
def test_every_gauge_is_forecast_by_every_method_within_its_interval(gauges):
    log = simulate.kinematic(11, 120, gauges).log("rings.csv")
    found = clearance.evaluate(log, start=115, methods=["tbmjax", "lightgbm"]).predictions
    assert set(found.target) == {f"gap_{degrees}" for degrees in gauges}
    assert len(found) == 5 * len(gauges) * len(["tbmjax", "lightgbm", "last_value"])
    assert found.eval("lower <= predicted <= upper").all()


def test_no_look_ahead_but_to_the_keys(rings):
    log = rings.select(slice(70))
    data = log.raw.copy()
    data.loc[66:, [name for name in data if name not in {"ring", "chainage", "key_position"}]] *= 1.05
    data.loc[67:, "key_position"] = 3
    methods = ["tbmjax", "network", "lstm", "xgboost", "paper"]
    before, after = (
        clearance.evaluate(one, start=65, methods=methods).predictions.query("row <= 66")
        for one in (log, log.with_readings(data))
    )
    pd.testing.assert_frame_equal(before.drop(columns="measured"), after.drop(columns="measured"))


def test_evaluate_scores_what_predict_said_of_the_keys_that_were_built(rings, model):
    scored = clearance.evaluate(rings, horizons=[3], start=639).predictions.query("model == 'tbmjax'")
    said = model.predict(rings, rings["key_position"][637:], at=637).table.query("horizon == 3")
    np.testing.assert_allclose(
        scored[["predicted", "lower", "upper"]], said[["predicted", "lower", "upper"]], atol=1e-3
    )


def test_posture_and_gaps_are_one_twin(rings, model):
    held = [job.advise(rings).expected.query("plan == 'held'").iloc[:, 1:] for job in (model, posture)]
    np.testing.assert_allclose(*held, atol=0.02)


def test_advice_quotes_the_one_smallest_gap_that_its_forecast_has(rings, model):
    advice = model.advise(rings)
    again = model.predict(rings, settings=advice.planned_settings)
    pd.testing.assert_frame_equal(again.smallest, advice.forecast.smallest, atol=0.01)
    assert again.answer in advice.answer and advice.keys.smallest_gap_mm[0] == advice.smallest.gap_mm.min()


def test_a_gauge_that_is_sometimes_left_out_costs_little(rings):
    data = rings.raw.copy()
    data.loc[data.index % 3 == 1, "gap_90"] = np.nan
    whole, patchy = (
        clearance.evaluate(log).scores_by_target.mae["tbmjax", 1, "gap_270"]
        for log in (rings, rings.with_readings(data))
    )
    assert patchy < 1.1 * whole


def test_a_key_at_the_crown_narrows_the_gap_there(rings, model):
    crown, invert = (
        model.predict(rings, [key]).table.query("horizon == 1").set_index("target").predicted for key in (16, 8)
    )
    assert crown["gap_0"] < invert["gap_0"] and crown["gap_180"] > invert["gap_180"]


def test_advice_lines_up_no_joint_and_honours_bans(drive, rings, model):
    first = model.advise(rings)
    advice = model.advise(with_project(drive, ring={"banned_keys": [first.settings["key_position"]]}))
    keys = [advice.current["key_position"], *advice.planned_keys]
    assert set(np.diff(keys) % 16) <= {2, 5, 8, 11, 14} and first.settings["key_position"] not in keys[1:]
    assert sorted(advice.keys.key) == list(range(1, 17)) and advice.front.picked.sum() == 1
    with pytest.raises(InputError, match="No key can follow"):
        model.advise(with_project(drive, ring={"banned_keys": list(range(1, 17))}))


def test_an_impossible_gap_names_what_binds(drive, model):
    advice = model.advise(with_project(drive, limits={"gap_mm": 45}))
    assert not advice.feasible and advice.binding_limit in advice.warnings[0]
    assert advice.forecast.smallest.chance_under_limit.min() == 1


def test_an_update_compiles_nothing(rings, compiling_nothing):
    model = clearance.fit(rings.select(slice(300)))
    model.advise(rings.select(slice(300)))
    with compiling_nothing():
        assert clearance.fit(rings.select(slice(301))).advise(rings.select(slice(301))).planned_keys


def test_in_closed_loop_on_a_350_m_curve_each_advised_key_is_built_and_lines_up_no_joint():
    drive = simulate.ShieldDrive(7, radius=350).run(150)
    model = clearance.fit(drive.log())
    advised = []
    for _ in range(15):
        settings = model.advise(drive.log()).settings
        advised.append(settings["key_position"])
        drive.advance(settings)
    built = drive.log()["key_position"]
    assert built[150:].tolist() == advised
    assert set(np.diff(built[149:]) % 16) <= {2, 5, 8, 11, 14}


def test_the_papers_search_narrows_the_gaps_but_not_under_the_limit(rings):
    model = clearance.paper.fit(rings.select(slice(130)))
    front = clearance.paper.optimise(model, span=0.3, limit=20.0)
    assert front.f.min() >= 20 and (front.f.min(0) < model.gaps(slice(129, 130))[0]).all()


def test_a_pinched_last_ring_is_believed_and_stale_gaps_are_refused(rings, model):
    data = rings.raw.copy()
    data.loc[data.index[-1], ["gap_0", "gap_180"]] = [0.004, 0.076]
    pinched = model.predict(rings.with_readings(data))
    assert "already under the limit" in pinched.warnings[0] and pinched.table.last_value[0] == 4
    data.loc[data.index[-5:], "gap_90"] = np.nan
    with pytest.raises(InputError, match=r"rows 635-639.*gap_90"):
        model.predict(rings.with_readings(data))


def test_keys_that_the_gaps_contradict_are_refused_and_idle_ones_are_named(rings):
    log, keys = rings.select(slice(150)), rings["key_position"][:150]
    assert not any("keys on the gaps" in said for said in clearance.advise(log).warnings)
    with pytest.raises(InputError, match="against the keys"):
        clearance.advise(log.with_readings(log.raw.assign(key_position=(keys + 7) % 16 + 1)))
    shuffled = log.with_readings(log.raw.assign(key_position=np.random.default_rng(0).permutation(keys)))
    assert any("keys on the gaps" in said for said in clearance.advise(shuffled).warnings)


def test_the_chance_that_is_quoted_is_the_largest_though_that_ring_is_not_the_tightest():
    smallest = pd.DataFrame({"horizon": [1, 2, 3], "gap_mm": [31, 30, 32], "chance_under_limit": [0.02, 0.07, 0.11]})
    assert clearance.worst_of(smallest) == {"horizon": 2, "gap_mm": 30, "chance_under_limit": 0.11, "riskiest": 3}
