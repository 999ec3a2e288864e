"""The default detector on ring logs that are built by hand, so that the right answer is known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tbmjax
from tbmjax import InputError, anomaly, report
from tbmjax.anomaly.results import SIGNATURE
from tbmjax.site import store

MODELS = Path(__file__).parents[1] / "models" / "format-1"
RINGS = np.arange(1, 301)


def drive(rise=0.0, thrust_share=0.3, **columns):
    """A ring every three hours, whose torque is `rise` above the usual."""
    rng = np.random.default_rng(0)
    table = {
        "ring": RINGS,
        "time": pd.Timestamp("2026-03-01") + pd.to_timedelta(3 * (RINGS - 1), "h"),
        "speed": 30 * rng.lognormal(0, 0.02, 300),
        "rpm": 1.5 * rng.lognormal(0, 0.005, 300),
        "torque": 3000 * (1 + rise) * rng.lognormal(0, 0.03, 300),
        "thrust": 15_000 * (1 + thrust_share * rise) * rng.lognormal(0, 0.01, 300),
    }
    return pd.DataFrame(table | columns)


def ramp(first, length, size):
    return np.where((first <= RINGS) & (first + length > RINGS), size * (RINGS - first + 1) / length, 0.0)


def step(first, size=0.6):
    return size * (first <= RINGS)


def detect(table, *model, **options):
    return anomaly.detect(tbmjax.read_log(table), *model, **options)


def test_a_ramp_is_one_event_that_explains_itself():
    assert detect(drive()).events.empty
    found = detect(drive(ramp(100, 50, 0.7)))
    (event,) = found.events.itertuples()
    assert 100 < event.start_ring < 120 and 149 <= event.end_ring <= 150 and not event.ongoing
    assert event.peak_rise == pytest.approx(0.7, abs=0.12) and abs(event.onset_ring - 100) < 12
    began = f"{drive().time[event.onset_ring - 1]:%Y-%m-%d %H:%M}"
    assert began == event.began and began in event.sentence and f"torque by {event.peak_rise:.0%}" in event.sentence
    assert found.events.filter(like="probability_").sum(axis=1)[0] == pytest.approx(1)
    assert (found.scores.alarm == (found.scores.score > found.scores.threshold)).all()


@pytest.mark.parametrize("thrust", ["sound", "dead", "absent"])
def test_slowing_at_the_same_loads_is_an_event_of_the_energy(thrust):
    halved = np.where((RINGS > 200) & (RINGS < 206), 0.5, 1.0)
    table = drive(speed=drive().speed * halved)
    tables = {"sound": table, "dead": table.assign(thrust=0.0), "absent": table.drop(columns="thrust")}
    (event,) = detect(tables[thrust]).events.itertuples()
    assert "lower speed" in event.sentence
    assert event.start_ring == (201 if thrust == "sound" else 202)  # by fewer loads, one ring may be a spike
    assert event.load == "energy" and event.peak_rise == pytest.approx(1.0, abs=0.15)


def test_an_open_event_is_a_warning_in_either_language():
    found = detect(drive(ramp(271, 30, 0.7)))
    assert found.events.ongoing.tolist() == [True] and found.warnings[0] == found.events.sentence[0]
    assert "A rise began" in report.html(found) and "A rise began" not in report.html(found, language="zh")


def test_the_chart_draws_the_rise_of_the_table_and_leaves_missing_rings_blank():
    found = detect(drive(ramp(100, 50, 0.7)).query("not 200 <= ring < 230"))
    torque = report.figures(found)[0].data[0]
    drawn = pd.Series(torque.y, torque.x, float)
    assert drawn.max() == pytest.approx(100 * found.events.peak_rise[0], abs=0.01)
    assert drawn.loc[200:229].isna().tolist() == [True]


def test_a_step_alarms_and_becomes_the_new_normal_but_a_spike_does_not():
    (event,) = detect(drive(step(150))).events.itertuples()
    assert 150 <= event.start_ring <= 151 and 153 <= event.end_ring <= 160
    assert detect(drive(0.6 * (RINGS == 150))).events.empty


def test_a_hole_or_a_long_stoppage_is_no_step():
    table = drive(step(150) + ramp(250, 20, 1.0))
    stopped = table.assign(time=table.time + pd.to_timedelta(step(150, 7), "D"))
    unread = table.assign(**table[["torque", "thrust"]].mask(table.ring.between(130, 149), axis=0))
    assert len(detect(table).events) == 2
    for changed in (table.query("not 100 <= ring < 150"), stopped, unread):
        assert detect(changed).events.start_ring.between(250, 260).tolist() == [True]


def test_a_return_from_a_dip_is_no_rise():
    found = detect(drive(ramp(250, 20, 1.0) - 0.3 * (np.abs(RINGS - 150.5) < 1)))
    assert found.events.start_ring.between(250, 260).tolist() == [True]


def test_a_fall_at_a_stoppage_does_not_add_to_the_rise_before_it():
    table = drive(ramp(110, 40, 0.5) + ramp(155, 15, 0.5))
    found = detect(table.assign(time=table.time + pd.to_timedelta(step(150, 7), "D")))
    peaks = found.events.groupby(found.events.start_ring > 150).peak_rise.max()
    assert peaks.tolist() == pytest.approx([0.5, 0.5], abs=0.12)


def test_what_the_settings_explain_is_no_event():
    table = drive(step(150, 2**0.25 - 1))
    assert len(detect(table).events) == 1
    assert detect(table.assign(speed=table.speed * (1 + step(150, 1)))).events.empty


def test_ground_that_the_boreholes_show_is_expected():
    holes = [
        {"chainage_m": chainage, "axis_depth_m": 15, "bottoms_m": {"soft": bottom, "hard": 40}}
        for chainage, bottom in [(149, 30), (150, 5)]
    ]
    project = {
        "machine": {"diameter_m": 6},
        "ring": {"width_m": 1},
        "ground": {"soils": {"soft": {"cutting_resistance_kpa": 50}, "hard": {"cutting_resistance_kpa": 200}}},
    }
    project["ground"]["boreholes"] = holes
    table = drive(step(150, 4**0.25 - 1), thrust_share=0.17)
    assert len(detect(table).events) == 1
    assert anomaly.detect(tbmjax.read_log(table, project)).events.empty


def test_the_setting_governs_the_events_of_a_wandering_drive():
    wander = pd.DataFrame(np.random.default_rng(1).normal(0, [0.03, 0.01], (3000, 2))).ewm(alpha=0.05).mean() / 0.05
    table = pd.concat([drive()] * 10, ignore_index=True).drop(columns="time").assign(ring=np.arange(3000))
    table[["torque", "thrust"]] *= np.exp(wander.to_numpy())
    few, many = (len(detect(table, false_events=rate).events) / 30 for rate in (0.3, 3.0))
    assert few < 0.6 and 1.5 < many < 6.0
    with pytest.raises(InputError, match="false events"):
        detect(table, false_events=0)


@settings(max_examples=8)
@given(cut=st.integers(13, 299))
def test_carrying_on_matches_one_pass_and_nothing_looks_ahead(cut):
    log = tbmjax.read_log(drive(ramp(100, 50, 0.7)))
    whole = anomaly.detect(log).scores
    earlier, later = log.select(slice(cut)), log.select(slice(cut, None))
    parts = [anomaly.detect(earlier).scores, anomaly.fit(earlier).detect(later).scores]
    assert whole.alarm.any()
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), whole)


def test_heating_names_a_cake_and_a_thermometer_of_noise_adds_nothing():
    cake = ramp(100, 20, 0.8)
    noise = np.random.default_rng(2).normal(30, 1, 300)
    bare, noisy, hot = (
        detect(drive(cake, 0.1, **columns)).events
        for columns in ({}, {"cutterhead_temperature": noise}, {"cutterhead_temperature": noise + 40 * cake})
    )
    pd.testing.assert_frame_equal(bare, noisy)
    assert hot.scenario.tolist() == ["mud_cake"] and hot.probability_mud_cake[0] > bare.probability_mud_cake[0]


def test_a_tool_change_ends_an_event_and_speaks_for_wear():
    wear = ramp(100, 50, 0.7)
    bare = detect(drive(wear, 0.5)).events
    changed = detect(drive(wear, 0.5, tool_change=(RINGS == 150).astype(int))).events
    assert changed.end_ring.tolist() == [149] and changed.scenario[0] == "cutter_wear"
    assert changed.probability_cutter_wear[0] > bare.probability_cutter_wear[0]
    assert changed.rings_left_low[0] < 21 < changed.rings_left_high[0]  # 30% more, at 1.4% a ring


def test_a_sites_own_event_is_recognised_when_it_recurs(tmp_path):
    labels = pd.DataFrame({"start_ring": [100], "end_ring": [119], "scenario": ["clogging"]})
    anomaly.fit(tbmjax.read_log(drive(ramp(100, 20, 0.8), 0.1)), events=labels).save(tmp_path / "detector")
    later = drive(ramp(60, 24, 0.7), 0.1).assign(ring=RINGS + 300, time=drive().time + pd.Timedelta(hours=900))
    assert detect(later, tbmjax.load_model(tmp_path / "detector")).events.scenario.tolist() == ["clogging"]
    assert detect(later).events.scenario[0] != "clogging"


def test_a_detector_of_format_1_keeps_its_rings_and_its_sites_events(tmp_path):
    stored = store.read_stored(MODELS / "anomaly.tbm")
    own = [np.nan, 0.12, np.nan, 0.0, -2.9]
    stored = replace(
        stored,
        facts=stored.facts | {"labels": [*stored.facts["labels"], ["clogging", "site"]]},
        arrays=stored.arrays | {"signatures": np.vstack([stored.arrays["signatures"], own])},
    )
    anomaly.Detector.restore(stored).save(tmp_path / "again")
    detector = tbmjax.load_model(tmp_path / "again")
    np.testing.assert_array_equal(detector.rings[stored.facts["columns"]["rings"]], stored.arrays["rings"])
    np.testing.assert_array_equal(detector.examples[list(SIGNATURE)], [own])
    assert detect(drive(ramp(100, 20, 0.8), 0.1), detector).events.scenario.tolist() == ["clogging"]

    log = tbmjax.read_log(MODELS / "rings.csv", MODELS / "project.toml")
    assert detector.detect(log.select(slice(-3, None))).rings.ring.tolist() == [58, 59, 60]


def test_the_counts_against_true_events_by_hand():
    columns = ["start_ring", "end_ring", "scenario"]
    rings = pd.DataFrame({"ring": range(1, 11), "alarm": [0, 0, 1, 1, 0, 0, 0, 0, 1, 0]})
    events = pd.DataFrame([(3, 4, "mud_cake"), (9, 9, "unknown")], columns=columns)
    truth = pd.DataFrame([(2, 4, "mud_cake"), (6, 7, "cutter_wear")], columns=columns)
    counts = replace(detect(drive()), rings=rings, events=events).against(truth)
    assert counts.pop("delays") == [1, np.inf]
    assert counts == {"rings": 10, "true": 5, "alarms": 3, "hits": 2, "named": 2, "false_events": 1}
