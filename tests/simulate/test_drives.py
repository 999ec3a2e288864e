import numpy as np
import pandas as pd
import pytest

from tbmjax import InputError, simulate
from tbmjax.metrics import robust_spread
from tbmjax.simulate.sensors import plant


def test_a_drive_has_every_kind_of_event_at_its_stated_size(drive):
    stream = drive.tables["stream.csv"].query("speed > 0")
    events = drive.tables["events.csv"]
    energy = stream.groupby("ring").power.mean() / stream.groupby("ring").speed.mean()
    assert len(energy) >= 600 and set(events.scenario) == {"cutter_wear", "mud_cake", "ground_change"}
    for event in events.itertuples():
        peak = energy.loc[event.start_ring : event.end_ring].rolling(3).mean().max()
        assert peak / energy[:45].median() == pytest.approx(1 + event.peak_rise, rel=0.2)


def test_ring_by_ring_equals_one_run():
    whole = simulate.ShieldDrive(3).run(70)
    stepped = simulate.ShieldDrive(3).run(66)
    for _ in range(4):
        stepped.advance()
    pd.testing.assert_frame_equal(whole.data, stepped.data)


@pytest.mark.parametrize("seed", range(4))
def test_the_crew_holds_the_line_and_the_rules_for_keys(seed):
    truth = simulate.ShieldDrive(seed).run().truth
    assert np.sqrt(np.mean(truth.head_horizontal**2 + truth.head_vertical**2)) < 0.04
    assert set(np.diff(truth.key_position) % 16) <= {2, 5, 8, 11, 14} and 8 not in truth.key_position


def test_ordered_pressures_keep_their_spread_and_the_ground_sets_the_thrust():
    drive = simulate.ShieldDrive(3).run(10)
    drive.advance({f"jack_pressure_{group}": bar for group, bar in zip("ABCD", (10, 20, 30, 40), strict=True)})
    np.testing.assert_allclose(np.diff(drive.truth.jack_pressure[-1]), 1000.0, atol=0.1)
    assert drive.truth.thrust[-1] == pytest.approx(drive.truth.thrust[-2], rel=0.15)


def test_jacking_forces_scatter_from_reading_to_reading_as_real_ones_do():
    steps = [
        np.diff(np.log(table.jacking_force)) for seed in range(3) for table in simulate.jacking(seed).logs.values()
    ]
    sizes = list(map(robust_spread, steps))
    assert min(sizes) < 0.22 < max(sizes)


def test_sensor_faults_are_planted_in_the_rows_that_are_listed(drive):
    clean = drive.tables["rings.csv"]
    faults = ["dead:speed", "frozen:guidance:0.5:0.6", "unit:jack_pressure", "mistyped:thrust", "flipped:roll"]
    tables = plant({"rings.csv": clean}, faults, 0)
    spoilt = tables["rings.csv"]
    assert (spoilt.speed[-48:] == 0).all() and (spoilt.head_vertical[320:384] == clean.head_vertical[319]).all()
    np.testing.assert_allclose(spoilt.jack_pressure_C, clean.jack_pressure_C / 10)
    untouched = pd.DataFrame(True, clean.index, clean.columns)
    for fault in tables["sensor-faults.csv"].itertuples():
        untouched.loc[fault.first_row : fault.last_row, fault.quantity] = False
        assert not spoilt[fault.quantity].equals(clean[fault.quantity])
    pd.testing.assert_frame_equal(spoilt[untouched], clean[untouched], check_dtype=False)
    assert np.diff(plant({"rings.csv": clean}, ["missing"], 0)["rings.csv"].ring).max() == 129


@pytest.mark.parametrize("fault", ["broken:speed", "dead:colour", "dead:speed:soon", "dead:speed:0.9:0.1"])
def test_a_sensor_fault_that_cannot_be_planted_is_refused(drive, fault):
    with pytest.raises(InputError):
        plant({"rings.csv": drive.tables["rings.csv"]}, [fault], 0)
