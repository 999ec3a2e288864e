"""A simulated stream, with a fault of known size planted in it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tbmjax
from tbmjax import anomaly
from tbmjax.anomaly.paper import rolling

FIRST, LAST = 32, 37


@pytest.fixture(scope="module")
def table(drive):
    table = drive.tables["stream.csv"].query("ring <= 48")
    factor = 1 + table.ring.between(FIRST, LAST)
    return table.assign(torque=factor * table.torque, power=factor * table.power)


@pytest.fixture(scope="module")
def log(table):
    return tbmjax.read_log(table)


def finds_only_the_fault(found):
    return found.events.start_ring.between(FIRST, FIRST + 2).tolist() == [True]


def test_a_stored_detector_carries_on_from_within_a_ring(log, tmp_path):
    found = anomaly.detect(log)
    assert finds_only_the_fault(found)
    cut = int(np.argmax(log["ring"] == FIRST + 2)) + 50
    anomaly.fit(log.select(slice(cut))).save(tmp_path / "detector")
    detector = tbmjax.load_model(tmp_path / "detector")
    later = found.scores.query("row >= @cut").reset_index(drop=True)
    pd.testing.assert_frame_equal(detector.detect(log.select(slice(cut, None))).scores, later)
    pd.testing.assert_frame_equal(detector.detect(log).scores, found.scores)


def test_rows_that_overlap_the_stored_ones_are_placed_by_their_time(table):
    bare = table.drop(columns="ring")
    first, later = (tbmjax.read_log(bare[rows]) for rows in (table.ring < 30, table.ring > 25))
    assert finds_only_the_fault(anomaly.fit(first).detect(later))


@pytest.mark.parametrize("dead", ["power", "rpm", "torque", "ring"])
def test_a_failed_sensor_is_named_and_neither_hides_nor_invents_an_event(table, dead):
    stuck_at = 20 if dead == "ring" else 0
    found = anomaly.detect(tbmjax.read_log(table.assign(**{dead: table[dead].where(table.ring < 20, stuck_at)})))
    assert finds_only_the_fault(found) and any(dead in warning for warning in found.warnings)


def test_power_and_speed_are_enough(table):
    assert finds_only_the_fault(anomaly.detect(tbmjax.read_log(table[["time", "ring", "speed", "power"]])))


def test_energy_every_5_mm_without_power_or_rings(log):
    log = log.select(log["ring"] <= 20)
    samples = anomaly.energy_per_advance(replace(log, data=log.data.drop(columns=["power", "ring"])))
    assert samples.advance.iloc[-1] == pytest.approx(20 * 1.2, rel=0.03) and samples.ring.max() == 20
    assert samples.energy.mean() == pytest.approx(0.85 * anomaly.energy_per_advance(log).energy.mean(), rel=0.01)


def test_the_dynamic_threshold_parts_outliers_and_survives_having_none():
    errors = np.linspace(1, 2, 200)
    assert (
        2 < rolling.dynamic_threshold(np.append(errors, [9, 10])) < 9 and 2 < rolling.dynamic_threshold(errors) < np.inf
    )


def test_the_papers_detector_finds_a_doubled_energy(log):
    found = anomaly.detect(log.select((log["ring"] > 15) & (log["ring"] <= LAST)), method="paper_detector")
    alarm = found.rings.set_index("ring").alarm
    assert alarm.loc[FIRST:].all() and alarm.loc[: FIRST - 1].mean() < 0.3


def test_the_real_streams_doubled_energy_is_in_an_event(data):
    found = anomaly.detect(tbmjax.read_log(data / "stream" / "slurry.csv.gz", data / "stream" / "slurry.toml"))
    energy = found.rings.energy
    doubled = energy > 2 * energy.shift().rolling(40, min_periods=10).median()
    assert doubled.any() and found.rings.alarm[doubled].all()
