import gzip
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from datetime import timedelta
from importlib.resources import files

import numpy as np
import openpyxl
import pandas as pd
import pytest

import tbmjax
from tbmjax import InputError, site
from tbmjax.site import headers, quantities, units

RNG = np.random.default_rng(0)
GUIDANCE = pd.DataFrame({"ring": range(1, 41)} | {name: RNG.normal(20, 3, 40).round(1) for name in site.DEVIATIONS})
PLC = pd.DataFrame(
    {"ring": range(1, 41), "thrust": RNG.normal(12e3, 500, 40).round(), "torque": RNG.normal(2e3, 99, 40)}
)


def workbook(path, rows, edit_fn=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if edit_fn:
        edit_fn(book.active)
    book.save(path)
    return path


def test_a_hidden_sheet_is_passed_over_and_merged_cells_are_filled(tmp_path):
    def edit(sheet):
        sheet.merge_cells("A2:A4")
        sheet.merge_cells("A5:A6")
        template = sheet.parent.create_sheet("template", 0)
        for row in (["ring", "thrust"], [1, 5555], [2, 5555]):
            template.append(row)
        template.sheet_state = "hidden"

    rows = [["ring", "thrust"], [1, 9000], [None, 9001], [None, 9002], [2, 9003], [None, 9004]]
    log = tbmjax.read_log(workbook(tmp_path / "log.xlsx", rows, edit))
    assert log["ring"].tolist() == [1, 1, 1, 2, 2] and log["thrust"][0] == 9000


def test_merged_cells_of_an_ods_workbook_are_filled(tmp_path):
    def cell(value, rows=1):
        kind = "string" if isinstance(value, str) else "float"
        return (
            f'<table:table-cell office:value-type="{kind}" table:number-rows-spanned="{rows}"'
            + ("" if kind == "string" else f' office:value="{value}"')
            + f"><text:p>{value}</text:p></table:table-cell>"
        )

    def sheet(name, rows):
        margin = '<table:table-cell table:number-columns-repeated="2"/>'
        blank = f'<table:table-row table:number-rows-repeated="2">{margin}</table:table-row>'
        body = "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{blank}{body}</table:table>'

    covered = "<table:covered-table-cell/>"
    rows = [
        cell("ring") + cell("thrust"),
        cell(1, rows=3) + cell(9000),
        covered + cell(9001),
        covered + "<table:table-cell/>",
        cell(2) + cell(9003, rows=2),
        cell(3) + covered,
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    sheets = sheet("cover", [cell("site", rows=2), covered]) + sheet("log", rows)
    with zipfile.ZipFile(tmp_path / "log.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        body = f"<office:body><office:spreadsheet>{sheets}</office:spreadsheet></office:body>"
        book.writestr("content.xml", f"<office:document-content {spaces}>{body}</office:document-content>")
    log = tbmjax.read_log(tmp_path / "log.ods")
    assert log["ring"].tolist() == [1, 1, 1, 2, 3]
    np.testing.assert_array_equal(log["thrust"], [9000, 9001, np.nan, 9003, 9003])


def test_a_folder_of_jacking_files_has_no_rings_to_mend(tmp_path):
    distance = np.arange(1.0, 121)
    table = pd.DataFrame({"distance": distance, "jacking_force": 800 + 20 * distance + 50 * np.sin(distance)})
    for day, rows in enumerate(np.split(np.arange(120), [5, 10, 15, 20, 25]), 1):
        table.iloc[rows].to_csv(tmp_path / f"day{day}.csv", index=False)
    log = tbmjax.read_log(tmp_path)
    assert log.doubts() == [] and log.next_ring is None
    pd.testing.assert_frame_equal(log.data, tbmjax.read_log(table).data)


@pytest.mark.parametrize("header", ["pitch", "pitch (%)"])
def test_a_percentage_is_read_as_it_is_shown(tmp_path, header):
    def edit(sheet):
        for cell in ("B2", "B3"):
            sheet[cell].number_format = "0.00%"

    workbook(tmp_path / "log.xlsx", [["ring", header], [1, 0.025], [2, 0.025], [3, 2.5]], edit)
    (tmp_path / "log.csv").write_text(f"ring,{header}\n1,2.5%\n2,2.50%\n3,2.5 %\n")
    for name in ("log.xlsx", "log.csv"):
        np.testing.assert_allclose(tbmjax.read_log(tmp_path / name)["pitch"], 0.025)


def test_three_header_rows(tmp_path):
    rows = [
        ["环号", "姿态", None, None, None, "盾尾间隙（cm）", None, None, None],
        [None, "水平", None, "垂直", None, "拼装前", None, "拼装后", None],
        [None, "切口", "盾尾", "切口", "盾尾", "上", "左", "上", "左"],
        *([ring, 1, 2, 3, 4, 5, 6, 7, 8] for ring in range(1, 4)),
    ]
    pd.DataFrame(rows, dtype=object).to_csv(tmp_path / "log.csv", index=False, header=False)
    names = ["head_horizontal", "tail_horizontal", "head_vertical", "tail_vertical"]
    names += ["gap_before_0", "gap_before_270", "gap_0", "gap_270"]
    for path in (workbook(tmp_path / "log.xlsx", rows), tmp_path / "log.csv"):
        np.testing.assert_allclose(1e3 * tbmjax.read_log(path).table(names)[0], [1, 2, 3, 4, 50, 60, 70, 80])


def test_a_file_is_told_by_its_content(tmp_path):
    PLC.to_excel(tmp_path / "book.xlsx", index=False)
    text = PLC.to_csv(index=False).encode()
    contents = [(tmp_path / "book.xlsx").read_bytes(), text, gzip.compress(text), PLC.to_parquet()]
    for content in contents:
        for name in ("log.xls", "log.csv"):
            (tmp_path / name).write_bytes(content)
            np.testing.assert_array_equal(tbmjax.read_log(tmp_path / name)["thrust"], PLC.thrust)


@pytest.mark.parametrize(
    "times",
    [
        ["25/03/2023 23:00", "26/03/23 00:00", "26/03/2023 01:00"],
        ["2023/03/25 23:00", "23/03/26 00:00", "2023/03/26 01:00"],
        ["2023-03-25 23:00", "2023-03-25 24:00", "2023-03-26 01:00"],
        ["23:00", "24:00:00", "25:00"],
        [timedelta(hours=hours) for hours in (23, 24, 25)],
        pd.Categorical(["2023-03-25 23:00", "2023-03-26 00:00", "2023-03-26 01:00"]),
    ],
)
def test_short_years_late_hours_and_categories(tmp_path, times):
    table = pd.DataFrame({"time": times, "thrust": [9000, 9001, 9002]})
    book = workbook(tmp_path / "log.xlsx", [list(table), *zip(times, table.thrust, strict=True)])
    for source in (table, book):
        assert np.diff(tbmjax.read_log(source)["time"]).tolist() == [3600, 3600]


@pytest.mark.parametrize(
    ("text", "thrust"),
    [
        ("ring,thrust,torque\n1,NaN,NaN\n2,9000,2000\n3,9001,2000\n", [np.nan, 9000, 9001]),
        ("ring,thrust\n,-\n1,9000\n2,9001\n", [9000, 9001]),
        ("ring,thrust\n1,9000,\n2,9001,\n3,9002,\n", [9000, 9001, 9002]),
        ("ring,thrust,remark\n1,9000\n2,9001,ok\n3,9002\n4,9003\n", [9000, 9001, 9002, 9003]),
        ("ring,thrust,torque\n1,9000,2000\n2,9001,2000\n3,90", [9000, 9001]),
        ('ring, thrust\n1, "9,000.5"\n2, "9,001.5"\n', [9000.5, 9001.5]),
        ("  ring   thrust\n     1     9000\n    10     9001\n", [9000, 9001]),
    ],
)
def test_uneven_text(tmp_path, text, thrust):
    (tmp_path / "log.csv").write_text(text)
    np.testing.assert_array_equal(tbmjax.read_log(tmp_path / "log.csv")["thrust"], thrust)


@pytest.mark.parametrize("tag", ["DB1.DBD20_", "40001 ", "[D100]", "【D100】", "D100", "%MW12:"])
@pytest.mark.parametrize("width", ["(32位)", "（16位）", "_32位", " INT16", "(32位)(kN)", "[REAL]"])
def test_a_header_with_a_tag_and_a_registers_width(tag, width):
    assert headers.recognise(headers.Header(f"{tag}总推力{width}"))[0] == "thrust"


@pytest.mark.parametrize(
    ("unit", "like", "factor"),
    [
        ("KN", "kN", 1),
        ("t", "kN", 9.80665),
        ("Mpa", "bar", 1000),
        ("kgf/cm2", "bar", 98.0665),
        ("kN・m", "kN*m", 1),
        ("ft-lbf", "kN*m", 1.35582e-3),
        ("mm/Min", "mm/min", 1e-3 / 60),
        ("r/min", "rpm", np.pi / 30),
        ("‰", "deg", 1e-3),
        ("Hz", "rpm", None),
        ("K", "degC", None),
        ("nan", "kN", None),
    ],
)
def test_units(unit, like, factor):
    assert units.factor(unit, like) == (factor and pytest.approx(factor, rel=1e-5))


@pytest.mark.parametrize("header", ["线路", "code"])
@pytest.mark.parametrize("order", ["ring", "bore"])
def test_two_bores_are_refused_until_one_is_chosen(header, order):
    table = pd.concat([PLC.assign(bore="左线"), PLC.assign(bore="右线", thrust=PLC.thrust + 1)])
    table = table.sort_values(order, kind="stable").rename(columns={"bore": header}).reset_index(drop=True)
    with pytest.raises(InputError, match=f"column '{header}'.*rows = "):
        tbmjax.read_log(table)
    log = tbmjax.read_log(table, {"file": {"rows": {header: "右线"}}})
    np.testing.assert_array_equal(log["thrust"], PLC.thrust + 1)
    assert (table.loc[log.data.index, header] == "右线").all()
    with pytest.raises(InputError, match="no row with 'north'"):
        tbmjax.read_log(table, {"file": {"rows": {header: "north"}}})


def test_shifts_are_not_bores():
    table = PLC.loc[PLC.index.repeat(3)].assign(thrust=RNG.normal(12e3, 500, 120), shift=np.arange(120) // 7 % 2)
    assert len(tbmjax.read_log(table)) == 120


def test_files_are_joined_on_the_ring_and_keep_their_own_rows(tmp_path, run):
    guidance = GUIDANCE[5:].rename(columns={"ring": "环号"})
    guidance.loc[38:, site.DEVIATIONS] = 0.0
    guidance.to_csv(tmp_path / "guidance.csv", index=False)
    PLC.drop(20)[::-1].to_csv(tmp_path / "plc.csv", index=False)
    paths = [tmp_path / "guidance.csv", tmp_path / "plc.csv"]
    log = tbmjax.read_log(paths, {"columns": {"ring": "ring"}})
    assert log["ring"].tolist() == list(range(1, 41))
    np.testing.assert_allclose(1e3 * log["head_vertical"], GUIDANCE.head_vertical.where(GUIDANCE.ring.between(6, 38)))
    np.testing.assert_allclose(log["thrust"], PLC.thrust.where(PLC.ring != 21))
    with pytest.raises(InputError, match=r"^guidance.csv, rows 33-34"):
        log.require(site.DEVIATIONS)
    assert "40 rings" in run("inspect", *paths).output
    assert [len(drive.columns) for drive in site.read_drives([*paths, *paths])] == [7, 7]
    assert len(site.read_drives([paths[1], paths[1]])) == 2
    PLC.assign(thrust="high").to_csv(paths[1], index=False)
    with pytest.raises(InputError, match=r"in plc\.csv, row 0"):
        tbmjax.read_log(paths)["thrust"]
    with pytest.raises(InputError, match="same quantities"):
        tbmjax.read_log([paths[1], paths[1]])
    with pytest.raises(InputError, match="no ring in common"):
        tbmjax.read_log([PLC, GUIDANCE.assign(ring=GUIDANCE.ring + 500)])


def test_a_stream_takes_a_rings_readings_at_its_end_and_timed_ones_never_early():
    stream = pd.DataFrame({"time": 1.7e9 + 10 * np.arange(400), "ring": 1 + np.arange(400) // 10})
    stream = stream.assign(speed=np.where(stream.index % 10 < 8, RNG.normal(30, 1, 400), 0.0))
    rings = site.by_ring(tbmjax.read_log([GUIDANCE, stream]))
    np.testing.assert_allclose(1e3 * rings["tail_vertical"], GUIDANCE.tail_vertical)
    timed = GUIDANCE.drop(columns="ring").assign(time=1.7e9 + 25 + 100 * np.arange(40))
    found = tbmjax.read_log([stream, timed])["tail_vertical"]
    assert np.flatnonzero(~np.isnan(found)).tolist() == list(range(3, 400, 10))


def test_unknown_columns_are_offered_and_never_used(tmp_path):
    rpm = RNG.uniform(1, 2, 40)
    penetration = RNG.uniform(15, 25, 40)
    table = pd.DataFrame({"c1": PLC.ring, "c2": PLC.thrust * 4, "c3": rpm * penetration, "c4": penetration, "c5": rpm})
    table["主驱动扭矩平均"] = PLC.torque
    table['oil\n"temperature"'] = rpm * 30
    found = tbmjax.inspect(table)
    expected = [["ring"], ["thrust"], ["speed"], ["penetration"], ["rpm"], ["torque"], []]
    assert [column["likely"] for column in found.unknown] == expected
    assert (found.unknown[0]["low"], found.unknown[0]["high"]) == (1, 40)
    text = found.project_text()
    assert not tbmjax.read_log(table, tomllib.loads(text)).columns
    confirmed = tomllib.loads(text.replace("# speed =", "speed ="))
    np.testing.assert_allclose(6e4 * tbmjax.read_log(table, confirmed)["speed"], table.c3)


@pytest.mark.parametrize(
    ("pressures", "groups"),
    [
        (["p1", "P_B", "P_A", "P_C", "Q_C"], {"A": "P_A", "B": "P_B", "C": "P_C"}),
        (["p1", "p2", "p3"], {"A": "p1", "B": "p2", "C": "p3"}),
    ],
)
def test_a_draft_can_be_uncommented_whole(pressures, groups):
    rng = np.random.default_rng(0)
    columns = {name: rng.uniform(100, 140, 40) for name in pressures}
    columns |= {f"d{number}": rng.normal(0, 20, 40) for number in range(5)}
    columns |= {f"gap sensor no {number}": rng.uniform(20, 40, 40) for number in range(6)}
    columns |= {name: rng.uniform(20, 40, 40) for name in ("oil temperature", "water temperature")}
    table = pd.DataFrame(columns)
    project = tomllib.loads(re.sub(r"(?m)^# (?=\w+ = |\[machine)", "", tbmjax.inspect(table).project_text()))
    named = {key: entry["column"] for key, entry in project["columns"].items()}
    assert sorted(named.values()) == sorted(table)
    assert {key[-1]: column for key, column in named.items() if key.startswith("jack_pressure")} == groups
    assert project["machine"]["jack_groups"] == {"A": 0, "B": 120, "C": 240}
    assert tbmjax.inspect(table, project).jobs["posture"]["ready"]


def test_a_missing_column_points_to_the_draft():
    with pytest.raises(InputError, match="inspect with --write-project"):
        tbmjax.read_log(PLC)["head_vertical"]


def test_the_known_headers_and_the_kinds_agree():
    lines = files("tbmjax.site").joinpath("headers.tsv").read_text("utf-8").splitlines()[1:]
    spelt = {line.split("\t")[0] for line in lines}
    of_surveys = {"easting", "northing", "elevation", "soil", "bottom_depth", "axis_depth", "water_depth"}
    no_readings = {"date", "bore", "start_ring", "end_ring", "scenario", *of_surveys}
    kinds = {*quantities.KINDS, *quantities._FAMILIES}
    assert spelt - kinds == no_readings
    # These two are read only where a project file names them.
    assert kinds - spelt == {"friction_angle", "cohesion"}
    for name in spelt & set(quantities.KINDS):
        assert headers.recognise(headers.Header(name)) == (name, "")


def test_a_new_kind_is_screened_by_its_fields(monkeypatch):
    monkeypatch.setitem(quantities.KINDS, "screw_drive", site.Kind("kN*m", load=True, reversible=True, live=True))
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"ring": np.arange(60), "speed": rng.normal(30, 1, 60), "screw": rng.normal(-50, 2, 60)})
    table.loc[25, "screw"] = 0.0
    table.loc[45:, "screw"] = -50.0
    verdicts = tbmjax.read_log(table, {"columns": {"screw_drive": {"column": "screw"}}}).verdicts.screw_drive
    assert verdicts[[24, 25, 59]].tolist() == [site.Verdict.SOUND, site.Verdict.DEAD, site.Verdict.FROZEN]


def test_rows_are_said_to_be_turned_only_when_they_were(tmp_path):
    PLC[20:].to_csv(tmp_path / "april.csv", index=False)
    PLC[:20].to_csv(tmp_path / "march.csv", index=False)
    for source, turned in ((tmp_path, False), (PLC, False), (PLC[::-1], True)):
        log = tbmjax.read_log(source)
        assert log["ring"].tolist() == PLC.ring.tolist() and any("turned" in note for note in log.notes) == turned


@pytest.mark.parametrize(("elevation", "gradient"), [([None] * 5, 0), ([0, None, 0.4, None, 0.8], 0.02)])
def test_an_axis_with_few_elevations_or_none(tmp_path, elevation, gradient):
    along = 10 * np.arange(5)
    points = {"chainage": along, "easting": along, "northing": 0, "elevation": elevation}
    pd.DataFrame(points).to_csv(tmp_path / "axis.csv", index=False)
    axis = site.axis_of(tbmjax.read_project({"alignment": {"file": str(tmp_path / "axis.csv")}}))
    np.testing.assert_allclose(axis.gradient, [gradient] * 5)


def test_redirected_output_survives_a_narrow_encoding(tmp_path):
    PLC.rename(columns={"ring": "环号"}).to_csv(tmp_path / "环.csv", index=False)
    command = [sys.executable, "-m", "tbmjax", "inspect", tmp_path / "环.csv"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and b"40 rings" in done.stdout
