import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tbmjax
from tbmjax import InputError
from tbmjax.site import DEVIATIONS, Verdict, by_ring

PRESSURES = [f"jack_pressure_{side}" for side in ("top", "right", "bottom", "left")]
STROKES = [name.replace("jack_pressure", "stroke") for name in PRESSURES]
GAPS = [f"gap_{angle}" for angle in (0, 90, 180, 270)]
LOADS = [*PRESSURES, "thrust", "torque", "rpm", "speed", "penetration", "power"]
seeds = st.integers(0, 1000)


def drive(seed=0, rings=80, rows=1):
    """A sound log in a site's units, with some rows to each ring."""
    rng = np.random.default_rng(seed)
    count = rings * rows

    def around(usual, scatter):
        return usual * np.exp(rng.normal(0, scatter, count))

    table = pd.DataFrame({"ring": 1 + np.arange(count) // rows, "time": 1.7e9 + np.arange(count) * 3000 / rows})
    for name, usual in zip(PRESSURES, (80, 110, 140, 110), strict=True):
        table[name] = around(usual, 0.08)
    table["thrust"] = 30 * table[PRESSURES].sum(axis=1) * around(1, 0.005)
    table["torque"] = around(2500, 0.08)
    table["rpm"] = around(1.5, 0.05)
    table["speed"] = around(30, 0.05)
    table["penetration"] = table.speed / table.rpm
    table["power"] = around(500, 0.05)
    for axis in ("horizontal", "vertical"):
        path = 25 + np.cumsum(rng.normal(0, 1 / rows**0.5, count))
        table[f"head_{axis}"] = path + rng.normal(0, 1, count)
        table[f"tail_{axis}"] = path + rng.normal(0, 1, count)
    for name in STROKES:
        table[name] = 300 + 1500 * (1 + np.arange(count) % rows) / rows + rng.normal(0, 2, count)
    for name in GAPS if rows == 1 else ():
        table[name] = around(40, 0.1)
    return table.round(3)


def pipes(seed=0):
    rng = np.random.default_rng(seed)
    distance = 2.5 * np.arange(1, 121)
    return pd.DataFrame({"distance": distance, "jacking_force": (800 + 15 * distance) * rng.uniform(0.85, 1.15, 120)})


def marked(log):
    return {(found.quantity, found.verdict): found.rows.tolist() for found in log.findings()}


@settings(max_examples=15)
@given(seeds, st.sampled_from([1, 50]))
def test_a_sound_log_is_left_alone(seed, rows):
    log = tbmjax.read_log(drive(seed, rows=rows))
    assert not log.doubts() and not log.faulty and log.advancing.all()
    assert not tbmjax.read_log(pipes(seed)).doubts()


FAULTS = {
    "dead": lambda values, start: values.where(values.index < start, 0.0),
    "frozen": lambda values, start: values.where(values.index < start, values[start - 1]),
    "thousandth": lambda values, start: values.where(values.index < start, values / 1000),
    "tenth": lambda values, start: values.where(values.index < start, values / 10),
    "tenfold": lambda values, start: values.where(values.index < start, values * 10),
    "empty": lambda values, start: values.where(values.index < start),
}
# One deviation or gap alone may truly change tenfold, and a gap may truly close.
PLANTED = [(name, fault) for name in [*LOADS, *STROKES] for fault in FAULTS]
PLANTED += [(name, fault) for name in DEVIATIONS for fault in ("dead", "frozen", "thousandth", "empty")]
PLANTED += [(name, fault) for name in GAPS for fault in ("frozen", "tenfold", "empty")]


@pytest.mark.parametrize(("quantity", "fault"), PLANTED)
@settings(max_examples=2)
@given(seeds, st.integers(45, 65))
def test_each_fault_in_each_channel_is_refused_and_blames_no_other(quantity, fault, seed, start):
    table = drive(seed)
    table[quantity] = FAULTS[fault](table[quantity], start)
    log = tbmjax.read_log(table)
    with pytest.raises(InputError, match=rf"rows \d+-79, column '{quantity}'"):
        log.require([quantity])
    assert np.isnan(log[quantity][-1]) and not np.isnan(log[quantity][:start]).any() and log.advancing.all()
    assert {name for name, _ in marked(log)} <= {quantity}
    np.testing.assert_allclose(log.as_logged(quantity, log.raw[quantity]), table[quantity])


@given(seeds, st.sampled_from([*LOADS, *DEVIATIONS, *GAPS]), st.integers(20, 78))
def test_one_slipped_decimal_point_costs_that_reading_alone(seed, quantity, row):
    table = drive(seed)
    table.loc[row, quantity] = 10 * max(table.loc[row, quantity], 15 * (quantity in DEVIATIONS))
    log = tbmjax.read_log(table)
    assert list(marked(log).values()) == [[row]]
    assert f"{quantity} in row {row}:" in log.doubts([quantity])[0]
    assert log.logged([quantity]).iloc[row, 0] == pytest.approx(table.loc[row, quantity])
    log.require([quantity])


@settings(max_examples=30)
@given(seeds, st.sampled_from([1, 20]), st.data())
def test_no_verdict_depends_on_a_later_row(seed, rows, data):
    table = drive(seed, 60, rows)
    for _ in range(4):
        name = data.draw(st.sampled_from([name for name in table if name != "time"]))
        start = data.draw(st.integers(10, len(table) - 1))
        stop = start + data.draw(st.sampled_from([1, 4, 30 * rows]))
        broken = FAULTS[data.draw(st.sampled_from(list(FAULTS)))](table[name].astype(float), start)
        table[name] = broken.where(table.index < stop, table[name])
    log = tbmjax.read_log(drive(seed, 60, rows))
    raw = pd.DataFrame({name: table[name] * column.factor for name, column in log.columns.items()})
    whole = log.with_readings(raw)
    cut = data.draw(st.integers(10, len(table)))
    early = log.with_readings(raw[:cut])
    pd.testing.assert_frame_equal(early.verdicts, whole.verdicts[:cut])
    pd.testing.assert_frame_equal(early.course, whole.course[:cut])


def test_guidance_that_is_off_or_held_is_no_reading():
    table = drive()
    table.loc[77:, DEVIATIONS] = 0.0
    log = tbmjax.read_log(table)
    assert np.isnan(log.unscreened(DEVIATIONS)[77:]).all()
    log.require(DEVIATIONS, within=4)
    with pytest.raises(InputError, match=r"rows 77-79.*no reading"):
        log.require(DEVIATIONS, within=3)
    table = drive(rows=50)
    table.loc[3000:, DEVIATIONS] = table.loc[2999, list(DEVIATIONS)].to_numpy()
    with pytest.raises(InputError, match="frozen"):
        by_ring(tbmjax.read_log(table)).require(DEVIATIONS)


def test_a_head_that_moves_without_its_tail_is_doubted_and_a_survey_is_soon_believed():
    table = drive()
    table.loc[79, "head_vertical"] += 30
    table.loc[40:, ["head_horizontal", "tail_horizontal"]] += 150
    assert marked(tbmjax.read_log(table)) == {
        ("head_horizontal", Verdict.IMPOSSIBLE): [40, 41],
        ("tail_horizontal", Verdict.IMPOSSIBLE): [40, 41],
        ("head_vertical", Verdict.IMPOSSIBLE): [40, 41],
        ("tail_vertical", Verdict.IMPOSSIBLE): [40, 41],
        ("head_vertical", Verdict.CONTRADICTED): [79],
    }


def test_the_thrust_tells_a_wrong_pressure_from_a_true_one():
    table = drive()
    table.loc[70:, "jack_pressure_bottom"] *= 2
    assert marked(tbmjax.read_log(table)) == {("jack_pressure_bottom", Verdict.CONTRADICTED): list(range(70, 80))}
    table.loc[70:, "jack_pressure_top"] = 0.0
    table["thrust"] = 30 * table[PRESSURES].sum(axis=1)
    assert not marked(tbmjax.read_log(table))


@pytest.mark.parametrize("without", [[], ["thrust"]])
def test_a_crew_may_shift_a_groups_whole_load_to_another(without):
    table = drive()
    shifted = table.jack_pressure_top[50:60] - np.tile([0.0, 0.3], 5)
    table.loc[50:59, "jack_pressure_top"] -= shifted
    table.loc[50:59, "jack_pressure_bottom"] += shifted
    assert not tbmjax.read_log(table.drop(columns=without)).doubts()


@pytest.mark.parametrize("witness", [["ring", "time"], ["time", *STROKES]])
def test_a_dead_speed_sensor_stops_no_ring_of_a_stream(witness):
    table = drive(rings=20, rows=50)[[*witness, "speed", "torque", "thrust"]]
    table.loc[500:, "speed"] = 0.0
    log = tbmjax.read_log(table)
    assert log.advancing[-400:].mean() >= 0.9 and len(by_ring(log)) == 20 and np.isnan(by_ring(log)["speed"][10:]).all()
    assert "speed in rows" in by_ring(log).doubts([])[0]


def test_a_standstill_is_no_fault():
    table = drive(rings=20, rows=50)
    resting = table.index % 50 >= 40
    table.loc[resting, LOADS] = 0.0
    table.loc[resting, STROKES] = 300.0
    log = tbmjax.read_log(table)
    assert not log.doubts() and (log.advancing == ~resting).all()


@pytest.mark.parametrize("strokes", [STROKES, []])
def test_a_counter_that_flickers_or_sticks_is_mended(strokes):
    table = drive(rings=40, rows=50)[["ring", "time", "speed", "torque", *strokes]]
    stale = np.arange(520, 800, 7)
    table.loc[stale, "ring"] -= 3
    table.loc[1500:, "ring"] = 30
    log = tbmjax.read_log(table.drop(columns="time"))
    assert marked(log)["ring", Verdict.CONTRADICTED] == stale.tolist()
    rings = by_ring(tbmjax.read_log(table))
    assert rings["ring"][:39].tolist() == list(range(1, 40)) and rings.next_ring in {41, 42}
    assert all("ring number was mended" in warning for warning in rings.doubts())
    assert not rings.select(slice(5)).doubts()


def test_a_counter_that_never_counts_is_mended():
    table = drive(rings=20, rows=50).assign(ring=7)
    assert by_ring(tbmjax.read_log(table, {"ring": {"width_m": 1.5}}))["ring"].tolist() == list(range(7, 27))


def test_a_ring_report_with_a_stuck_counter_keeps_every_ring():
    table = drive().assign(chainage=lambda table: 1.5 * table.ring, ring=lambda table: table.ring.clip(upper=40))
    log = tbmjax.read_log(table)
    assert len(by_ring(log)) == 80 and log.next_ring == 81


@pytest.mark.parametrize("without", [[], ["time"]])
def test_a_mistyped_ring_number_is_mended_and_a_hole_is_not(without):
    table = drive(rings=140).drop(index=range(60, 100), columns=without).reset_index(drop=True)
    typed = table.assign(ring=table.ring.mask(table.index.isin([30, 99]), 10 * table.ring).mask(table.index == 50, 5))
    log = tbmjax.read_log(typed)
    assert marked(log) == {("ring", Verdict.CONTRADICTED): [30, 50, 99]}
    assert log.course.ring.tolist() == table.ring.tolist() and log.next_ring == 141


def test_verdicts_survive_select_and_by_ring():
    table = drive(rings=30, rows=50)
    table.loc[1000:1099, "rpm"] = 0.0
    rings = by_ring(tbmjax.read_log(table))
    assert np.flatnonzero(rings.verdicts_of(["rpm"]) == Verdict.DEAD).tolist() == [20, 21]
    assert "rpm in rows 1000-1099" in rings.doubts(["rpm"])[0] and not rings.doubts(["torque"])
    with pytest.raises(InputError, match="column 'rpm'"):
        rings.select(slice(22)).require(["rpm"])


def test_a_jacking_log():
    table = pipes()
    table.loc[[30, 31, 50], "jacking_force"] = [20.0, 0.0, 150.0]  # unloaded, which is no fault
    table.loc[[40, 60], "distance"] = [1025.0, 15.25]
    assert marked(tbmjax.read_log(table)) == {("distance", Verdict.IMPOSSIBLE): [40, 60]}
    for quantity, factor in (("jacking_force", 1 / 9.81), ("jacking_force", 0), ("distance", 1000)):
        changed = table.assign(**{quantity: table[quantity].where(table.index < 80, factor * table[quantity])})
        with pytest.raises(InputError, match=rf"rows {80 if factor else 82}-119, column '{quantity}'"):
            tbmjax.read_log(changed).require(["distance", "jacking_force"])


@pytest.mark.parametrize(
    ("names", "factor", "unit"),
    [
        (DEVIATIONS, 1e-3, "m"),
        (PRESSURES, 0.1, "MPa"),
        (PRESSURES, 100, "kPa"),
        (GAPS, 0.1, "cm"),
        (["thrust"], 1e-3, "MN"),
    ],
)
def test_an_implausible_unit_is_refused_and_the_right_one_is_suggested(names, factor, unit):
    table = drive()
    table[list(names)] *= factor
    with pytest.raises(InputError, match=f'an assumed unit.*unit = "{unit}"'):
        tbmjax.read_log(table).table(names)
    stated = {"columns": {name: {"column": name, "unit": unit} for name in names}}
    np.testing.assert_allclose(tbmjax.read_log(table, stated).table(names), tbmjax.read_log(drive()).table(names))


def test_a_column_that_is_not_to_be_checked_is_believed():
    table = drive()
    table.loc[70:, "rpm"] = 0.0
    log = tbmjax.read_log(table, {"columns": {"rpm": {"column": "rpm", "checked": False}}})
    assert log["rpm"][-1] == 0 and not log.doubts()


def test_inspect_shows_the_faults_by_row(tmp_path, run):
    table = drive()
    table.loc[70:, "torque"] = 0.0
    table.to_csv(tmp_path / "log.csv", index=False)
    (found,) = tbmjax.inspect(tmp_path / "log.csv").findings
    assert (found["quantity"], found["verdict"], found["rows"]) == ("torque", "dead", list(range(70, 80)))
    assert "70-79" in run("inspect", tmp_path / "log.csv").output


def test_the_known_faults_of_the_real_logs_are_found(data):
    jacked = tbmjax.read_log(data / "jacking" / "avn1200.csv", data / "jacking" / "avn1200.toml")
    assert np.isnan(jacked.table(tbmjax.site.DEVIATIONS)).all(1).sum() == 111 and np.nanmax(jacked["distance"]) < 560
    shield = tbmjax.read_log(data / "posture" / "tsjy.csv", data / "posture" / "tsjy.toml")
    assert np.nanmax(np.abs(shield["head_vertical"])) < 0.1 < np.abs(shield.raw.head_vertical).max()
