"""Whatever a file holds, it is read, or refused with an `InputError`."""

import gzip
import tomllib
from contextlib import suppress

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tbmjax
from tbmjax import InputError, site

RNG = np.random.default_rng(0)
PLC = pd.DataFrame(
    {"ring": range(1, 41), "thrust": RNG.normal(12e3, 500, 40).round(), "torque": RNG.normal(2e3, 99, 40)}
)
fuzzing = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])


NAMES = ["ring", "time", "date", "distance", "chainage", "speed", "rpm", "thrust", "penetration", "line", "x", "", "kN"]
NAMES += [*site.DEVIATIONS, "jacking_force", "gap_0", "gap_90", "gap_180", "stroke_A", "jack_pressure_A", "pitch (%)"]
CELLS = ["", "0", "1", "2", "-3", "40.5", "9000", "1e308", "-1e-300", "NaN", "inf", "x", '"', "1,5", "5%", "K1+200"]
CELLS += ["2024-01-02", "31/12/99 24:00", "25:61", "9999-12-31 23:59", "20241399", "total", "\0", "环", "True", ";"]


def inspected_or_refused(source, project=None):
    with suppress(InputError):
        found = tbmjax.inspect(source, project)
        assert not np.isinf(found.log.data.to_numpy(float)).any()
        tomllib.loads(found.project_text())
        found.shown_tables()
        site.by_ring(found.log).require(list(found.log.columns))


@fuzzing
@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=7), st.data())
def test_any_table_is_read_or_refused(tmp_path, names, data):
    pools = [data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3)) for _ in names]
    count = data.draw(st.integers(0, 14))
    rows = [[data.draw(st.sampled_from(pool)) for pool in pools] for _ in range(count)]
    (tmp_path / "log.csv").write_text("\n".join(map(",".join, [names, *rows])), "utf-8")
    inspected_or_refused(tmp_path / "log.csv")
    inspected_or_refused([pd.DataFrame(rows, columns=names), PLC])


@fuzzing
@given(st.sampled_from(["csv", "gz", "xlsx", "parquet"]), st.floats(0, 1), st.binary(max_size=8), st.booleans())
def test_a_damaged_file_is_read_or_refused(tmp_path, kind, place, noise, cut):
    if not (tmp_path / "book.xlsx").exists():
        PLC[:5].to_excel(tmp_path / "book.xlsx", index=False)
    text = PLC[:5].to_csv(index=False).encode()
    whole = {"csv": text, "gz": gzip.compress(text), "parquet": PLC[:5].to_parquet()}.get(kind)
    whole = whole or (tmp_path / "book.xlsx").read_bytes()
    start = int(place * len(whole))
    (tmp_path / "log").write_bytes(whole[:start] + noise + (b"" if cut else whole[start + len(noise) :]))
    inspected_or_refused(tmp_path / "log")


KEYS = ["file.encoding", "file.sheet", "file.rows.ring", "file.rows", "machine.jack_groups.A", "machine.jack_area_m2"]
KEYS += [
    "ring.width_m",
    "alignment.file",
    "alignment.elements",
    "ground.file",
    "ground.boreholes",
    "columns",
    "settings",
]
KEYS += [
    f"columns.{name}.{key}" for name in ("thrust", "time", "ring") for key in ("column", "unit", "scale", "format")
]
VALUES = [
    "0",
    "-1",
    "1e300",
    "1e-300",
    "nan",
    "1" * 5000,
    "true",
    '""',
    '"ring"',
    '"%Q"',
    '"kN^9"',
    '"\\u0000"',
    '"idna"',
]
VALUES += ["[]", "{}", "[[1]]", "[{ length_m = 1e300, radius_m = 1e-320 }]", "1979-05-27", "[" * 3000 + "]" * 3000]


@fuzzing
@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=2))
def test_any_project_is_read_or_refused(tmp_path, entries):
    entries = {
        f"columns.{key.split('.')[1]}.column": '"thrust"' for key in entries if key.startswith("columns.")
    } | entries
    (tmp_path / "project.toml").write_text("".join(f"{key} = {value}\n" for key, value in entries.items()))
    PLC[:5].to_csv(tmp_path / "log.csv", index=False)
    inspected_or_refused(tmp_path / "log.csv", tmp_path / "project.toml")
