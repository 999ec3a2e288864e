from pathlib import Path

import pandas as pd
import pytest

import tbmjax
from tbmjax.site import doubts

MODELS = Path(__file__).parents[1] / "models" / "format-1"


@pytest.fixture(scope="module")
def log():
    table = pd.read_csv(MODELS / "rings.csv")
    table.loc[20, "head_vertical"] += 900
    table.loc[30, "head_vertical"] = 4321
    table.loc[40, "tail_horizontal"] += 900
    table.loc[50, ["jack_pressure_A", "jack_pressure_B"]] = 5000
    return tbmjax.read_log(table, MODELS / "project.toml")


def test_each_fault_has_its_own_sensors_rows_and_cause(log):
    assert set(log.doubts()) == {
        "Not believed: head_vertical in row 20: it leaps far from the readings before it.",
        "Not believed: head_vertical in row 30: no machine has such a value.",
        "Not believed: tail_horizontal in row 40: it leaps far from the readings before it.",
        "Not believed: jack_pressure_A, jack_pressure_B in row 50: no machine has such a value.",
    }


def test_earlier_faults_share_one_warning_with_a_clause_for_each_kind(log):
    [warning] = doubts.earlier_warnings(log, list(log.columns))
    assert "leaps in the deviations, last in row 40" in warning
    assert "impossible values in head_vertical, jack_pressure_A, jack_pressure_B, last in row 50" in warning
    assert not doubts.earlier_warnings(log.select(slice(20)), list(log.columns))
