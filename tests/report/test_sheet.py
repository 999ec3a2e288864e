import re
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tbmjax
from tbmjax import report, sheet
from tbmjax.shield.results import dialled

MODELS = Path(__file__).parents[1] / "models" / "format-1"
PROJECT = tbmjax.read_project(MODELS / "project.toml")
TABLE = pd.read_csv(MODELS / "rings.csv")
POSTURE_ONLY = TABLE.filter(regex="^(?!gap|key)")
A4 = (210, 297)


def sheet_of(table, **changes):
    columns = {name: spec for name, spec in PROJECT.columns.items() if name in table} | changes.pop("columns", {})
    project = PROJECT.model_dump() | {"columns": columns, "name": "Line 5"} | changes
    return sheet.make(tbmjax.read_log(table, project, name="east.csv"))


def panel(name):
    return rf'<figure id="{name}">.*?</figure>'


@pytest.fixture(scope="module")
def sheets(pipe_log):
    times = pd.date_range("2026-03-01 06:00", periods=len(TABLE), freq="2h")
    return {
        "keys": sheet_of(TABLE.assign(time=times)),
        "posture": sheet_of(POSTURE_ONLY),
        "tight": sheet_of(TABLE, limits={"deviation_mm": 4, "gap_mm": 40}),
        "gaps only": sheet_of(TABLE.filter(regex="^(ring|gap_[0-9]|key)")),
        "no places": sheet_of(POSTURE_ONLY, machine={}),
        "jacking": sheet.make(pipe_log),
    }


def test_the_head_of_the_sheet_names_the_site_the_log_the_ring_and_the_time(sheets, text_of):
    header = text_of(report.html(sheets["keys"]), "<header>.*</header>")
    assert header == "Ring 61 simulated Line 5 · east.csv Last reading 2026-03-06 04:00"


def test_the_tiles_give_the_last_readings_in_words_and_colour(sheets, text_of):
    last = TABLE.iloc[-1]
    tiles = text_of(report.html(sheets["keys"]), '<div class="tiles">.*?</div>')
    for end in ("head", "tail"):
        across, up = last[f"{end}_horizontal"], last[f"{end}_vertical"]
        words = (
            f"{abs(across):.0f} mm {'right' if across > 0 else 'left'} {abs(up):.0f} mm {'high' if up > 0 else 'low'}"
        )
        assert f"{end.title()} {words}" in tiles
    assert f"Smallest gap {last.filter(regex='^gap_[0-9]').min():.0f} mm" in tiles
    tight = report.html(sheets["tight"])
    assert "tile beyond" in tight and "under the limit limit 40 mm" in text_of(tight)
    assert tight.index("No plan keeps the gap") < tight.index('<div class="tiles">')


def test_a_log_in_other_units_and_signs_gives_the_same_directions_and_dials_in_its_own_unit(sheets, text_of):
    pressures = list(POSTURE_ONLY.filter(like="jack_pressure"))
    table = POSTURE_ONLY.assign(head_vertical=-TABLE.head_vertical / 1e3, **(TABLE[pressures] / 10))
    columns = {name: {"column": name, "unit": "MPa"} for name in pressures}
    other = sheet_of(table, columns=columns | {"head_vertical": {"column": "head_vertical", "unit": "m", "sign": -1}})
    for element in ('<div class="tiles">.*?</div>', panel("outlook"), panel("record")):
        assert text_of(report.html(other), element) == text_of(report.html(sheets["posture"]), element)
    dials = text_of(report.html(other), panel("section"))
    assert "MPa" in dials and f"A {TABLE.jack_pressure_A.iloc[-1] / 10:.1f}".removesuffix(".0") in dials


@pytest.mark.parametrize(
    ("advised", "one_bar", "expected"),
    [(104.4, 1.0, 104), (100.64, 1.0, 100.6), (100.2, 1.0, 100), (103.44, 0.1, 103.4)],
)
def test_pressures_are_rounded_as_they_are_dialled(advised, one_bar, expected):
    found = dialled({"jack_pressure_A": 100.2, "key_position": 3}, {"jack_pressure_A": advised}, one_bar)
    assert found.advised.to_dict() == {"jack_pressure_A": expected}


def test_the_groups_are_drawn_where_they_are(sheets):
    section = re.search(panel("section"), report.html(sheets["posture"]), re.DOTALL)[0]
    places = {
        name: (float(x), float(y)) for x, y, name in re.findall(r'x="([\d.]+)" y="([\d.]+)"[^>]*>([A-D])\b', section)
    }
    for name, degrees in PROJECT.machine.jack_groups.items():
        right, down = np.subtract(places[name], (180, 108))
        assert abs((np.degrees(np.arctan2(right, -down)) - degrees + 180) % 360 - 180) < 10


def test_each_figure_of_the_headline_is_in_the_panels_too(sheets, text_of):
    number = r"\d+(?:[,.]\d+)*"
    for name, found in sheets.items():
        page = report.html(found)
        headline = set(re.findall(number, text_of(page, '<p class="answer">.*?</p>')))
        shown = text_of(page, r'<h1>.*?</h1>|<div class="tiles">.*?</div>|<figure id="(section|outlook)">.*?</figure>')
        assert len(headline) >= 3 and headline <= set(re.findall(number, shown)), name


def test_the_marked_key_is_the_advised_one(sheets, text_of):
    page = report.html(sheets["keys"])
    key = sheets["keys"].advice.settings["key_position"]
    assert f"advised: key {key} " in text_of(page, panel("trade-offs")) + " "
    assert f"Key {key} " in text_of(page, panel("section"))


def test_the_marked_plan_has_the_figure_of_the_headline(sheets):
    advice = sheets["posture"].advice
    marked = advice.front[advice.front.picked].iloc[0]
    quoted = float(re.search(r"(\d+) mm off the line", advice.answer)[1])
    assert np.sqrt((marked.horizontal**2 + marked.vertical**2) / 2) == pytest.approx(quoted, abs=1)


def test_the_track_record_holds_what_predict_had_said(sheets):
    log = tbmjax.read_log(MODELS / "rings.csv", PROJECT)
    settings = TABLE.filter(like="jack_pressure").iloc[-1].to_dict()
    said = tbmjax.posture.predict(log, settings=settings, at=59).table.query("horizon == 1").set_index("target")
    record = sheets["posture"].standing.track_record
    np.testing.assert_allclose(record.forecast, said.predicted[record.index], atol=0.05)
    np.testing.assert_allclose(record.last_value_error, TABLE[record.index].diff().abs().tail(20).mean())


def test_a_spike_does_not_set_the_scale(sheets, text_of):
    spiked = sheet_of(
        POSTURE_ONLY.assign(head_horizontal=TABLE.head_horizontal.mask(TABLE.index == 40, 90.0)),
        columns={"head_horizontal": {"column": "head_horizontal", "checked": False}},
    )
    page = report.html(spiked)
    assert text_of(page, panel("horizontal")) == text_of(report.html(sheets["posture"]), panel("horizontal"))
    assert 'class="outside"' in page


def test_a_job_that_refuses_is_a_warning_and_the_others_answer(sheets, text_of):
    assert any("jack_groups" in warning for warning in sheets["no places"].warnings)
    assert "As the crew steers" in text_of(report.html(sheets["no places"]))
    keyless = sheet_of(TABLE.assign(key_position=TABLE.key_position.mask(TABLE.index == 59)))
    assert any("no key position" in warning for warning in keyless.warnings)
    assert keyless.advice.settings == pytest.approx(sheets["posture"].advice.settings)


def test_an_open_event_is_on_the_sheet_as_detect_words_it(drive, rings, text_of):
    event = tbmjax.anomaly.detect(rings).events.iloc[0]
    then = tbmjax.site.up_to_ring(rings, int(event.start_ring) + 1)
    found = sheet.make(then)
    sentence = report.language.translate(tbmjax.anomaly.detect(then).events.sentence.iloc[-1], "en")
    assert sentence in text_of(report.html(found), "<section.*</section>")
    assert any(f"since ring {event.onset_ring}" in warning for warning in found.warnings)


def test_a_log_without_ring_numbers_is_given_none(drive, rings, text_of):
    event = tbmjax.anomaly.detect(rings).events.iloc[0]
    last = int(event.start_ring) + 1
    table = drive.tables["rings.csv"].query(f"ring <= {last}").drop(columns="ring")
    project = rings.project.model_dump()
    project["columns"].pop("ring", None)
    shown = text_of(report.html(sheet.make(tbmjax.read_log(table, project))))
    assert "Build the next ring" in shown and not re.search(r"[Rr]ing \+?\d+(?!\d| before the last)", shown)
    assert f"unusual since the ring {last - event.onset_ring} before the last" in shown


@pytest.mark.parametrize(("end", "slip"), [("head", 22.0), ("tail", 14.0), ("head", 900.0), ("tail", np.nan)])
def test_a_reading_that_the_advice_doubts_is_in_doubt_on_its_tile(text_of, end, slip):
    table = POSTURE_ONLY.copy()
    table.loc[59, f"{end}_vertical"] += slip
    found = sheet_of(table)
    for page in (report.html(found), report.html(found.advice)):
        tiles = re.findall('<p class="tile.*?</p>', page, re.DOTALL)
        doubted, sound = tiles if end == "head" else tiles[::-1]
        assert "in doubt" in doubted and "tile within" not in doubted and "doubt" not in sound


def test_a_gap_that_was_not_read_is_in_doubt_on_its_tile(text_of):
    found = sheet_of(TABLE.assign(gap_0=TABLE.gap_0.mask(TABLE.index == 59)))
    assert re.fullmatch("[^?]* Smallest gap .* in doubt.*", text_of(report.html(found), '<div class="tiles">.*?</div>'))


def test_a_refusal_is_chinese_too_but_for_what_is_to_be_typed(sheets, text_of):
    refused = [
        sheets["no places"],
        sheet_of(TABLE[:8]),
        sheet_of(TABLE.assign(key_position=TABLE.key_position.mask(TABLE.index == 59))),
        sheet_of(POSTURE_ONLY.assign(jack_pressure_A=TABLE.jack_pressure_A.mask(TABLE.index == 59, 5000))),
    ]
    typed = {
        "east",
        "csv",
        "machine",
        "jack_groups",
        "jack_pressure_A",
        "key_position",
        "bar",
        "deg",
        "min",
        "rpm",
        "rev",
    }
    for found in refused:
        page = report.html(replace(found, name="五号线"), language="zh")
        assert found.warnings and set(re.findall("[A-Za-z_]{3,}", text_of(page))) <= typed


def test_a_users_text_stays_text(sheets):
    page = report.html(replace(sheets["keys"], name="<img src=x>", log_name="</title><b>", warnings=("<i>",)))
    assert not re.search("<img|<b>|<i>", page)


def test_a_chinese_sheet_has_no_english(sheets, text_of):
    for name in ("keys", "posture", "tight", "gaps only", "jacking"):
        page = report.html(replace(sheets[name], name="五号线", log_name="记录"), language="zh")
        assert set(re.findall("[A-Za-z_]{3,}", text_of(page))) <= {"bar", "deg", "min", "rpm", "rev"}, name


def test_advise_writes_the_sheet_of_all_jobs_and_its_own_json(run, tmp_path, text_of):
    printed = run(
        "posture",
        "advise",
        MODELS / "rings.csv",
        "--project",
        MODELS / "project.toml",
        "--at",
        50,
        "--json",
        "--out",
        tmp_path,
    )
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(words in text_of(page) for words in ("Ring 51", "Smallest gap", "Open events", "not been tried"))
    assert len(page) < 100_000 and "refresh" not in page
    assert (tmp_path / "metrics.json").read_text("utf-8") == printed.stdout and (tmp_path / "details.html").is_file()


def written(sheets, folder, names):
    return [
        report.write(folder / f"{name}-{language}", sheets[name], language=language)[0]
        for name in names
        for language in report.LANGUAGES
    ]


@pytest.mark.parametrize(("width", "height"), [(390, 844), (1280, 800)])
def test_the_first_screen_holds_what_a_shift_needs(sheets, browser, tmp_path, width, height):
    script = """{
        bottom: document.querySelector('.first').getBoundingClientRect().bottom,
        width: document.documentElement.scrollWidth,
        cut: [...document.querySelectorAll('figure text')].filter((text) => {
            const box = text.getBoundingClientRect(), frame = text.closest('svg').getBoundingClientRect();
            return box.left < frame.left - 1 || box.right > frame.right + 1;
        }).map((text) => text.textContent),
    }"""
    for found in browser.measure(written(sheets, tmp_path, ["keys", "posture", "gaps only", "jacking"]), width, script):
        assert 300 < found["bottom"] <= height and found["width"] <= width and not found["cut"]


def test_it_prints_on_one_a4_page_even_with_many_warnings(sheets, browser, tmp_path):
    crowded = replace(sheets["tight"], warnings=sheets["tight"].warnings + ("A sensor is in doubt. " * 8,) * 12)
    for page in written({"keys": sheets["keys"], "crowded": crowded}, tmp_path, ["keys", "crowded"]):
        assert browser.printed_pages(page) == [A4]


def test_a_live_page_says_so_once_it_is_no_longer_written(sheets, browser, tmp_path, monkeypatch):
    pages = [report.write(tmp_path / "fresh", sheets["keys"], live=True)[0]]
    assert 'http-equiv="refresh"' in pages[0].read_text("utf-8")
    ten_minutes_ago = time.time() - 600
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: ten_minutes_ago)
        pages += report.write(tmp_path / "left", sheets["keys"], live=True)[:1]
    assert browser.measure(pages, 390, "document.getElementById('stopped').hidden") == [True, False]
