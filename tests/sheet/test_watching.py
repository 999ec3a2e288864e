import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tbmjax
from tbmjax import report, sheet
from tbmjax.sheet.mirror import whole_lines
from tbmjax.site.output import to_json
from tbmjax.twin.resuming import ResumingWalk
from tbmjax.twin.walking import BLOCK

MODELS = Path(__file__).parents[1] / "models" / "format-1"
PROJECT = MODELS / "project.toml"
LINES = (MODELS / "rings.csv").read_text().splitlines(keepends=True)


def text(rings):
    return "".join(LINES[: rings + 1])


def append(path, more):
    with path.open("a") as file:
        file.write(more)


def one_pass(path, project=PROJECT):
    return to_json(sheet.make(tbmjax.read_log(path, project)).as_json())


def said(found):
    return to_json(found.as_json())


@pytest.fixture
def path(tmp_path):
    (tmp_path / "rings.csv").write_text(text(50))
    return tmp_path / "rings.csv"


@pytest.fixture
def watcher(path):
    with sheet.Watcher(path, PROJECT) as watcher:
        assert watcher.poll().next_ring == 51
        yield watcher


def test_each_new_ring_gives_the_answer_of_one_pass_and_compiles_nothing(drive, tmp_path, compiling_nothing):
    report.write(tmp_path, drive)
    path, project = tmp_path / "log.csv", tmp_path / "project.toml"
    table = drive.tables["rings.csv"].copy()
    with sheet.Watcher(path, project) as watcher:
        for rings in (259, 260, 262, 530):
            if rings == 530:  # An early reading is corrected.
                table.loc[100, "head_vertical"] += 5.0
            table[:rings].to_csv(path, index=False)
            if rings == 260:
                with compiling_nothing():
                    found = watcher.poll()
            else:
                found = watcher.poll()
                report.html(found)
            assert said(found) == one_pass(path, project) and watcher.poll() is None
    advice = tbmjax.clearance.advise(tbmjax.read_log(path, project))
    assert found.advice.settings == advice.settings and found.answer == advice.answer


def test_a_log_by_time_gives_the_advice_of_one_pass_in_the_middle_of_a_ring(drive, tmp_path):
    report.write(tmp_path, drive)
    path, project = tmp_path / "log.csv", tmp_path / "project.toml"
    with sheet.Watcher(path, project) as watcher:
        for rows in (6000, 6050):
            drive.tables["stream.csv"][:rows].to_csv(path, index=False)
            found = watcher.poll()
    log = tbmjax.read_log(path, project)
    job = tbmjax.clearance if "key_position" in found.advice.settings else tbmjax.posture
    assert said(found.advice) == said(job.advise(log))


@given(st.lists(st.tuples(st.integers(1, 2000), st.booleans()), min_size=1, max_size=6))
def test_a_resumed_walk_equals_a_whole_one_and_takes_in_little(changes):
    taken = []

    def running_sum(model, state, readings):
        taken.append(len(readings))
        sums = state + np.cumsum(readings)
        return sums[-1], sums

    walk = ResumingWalk(running_sum, kept=300)
    readings = np.arange(2001)
    for count, edited in changes:
        readings[count // 2] += edited
        for rings in (count, count + 1):
            taken.clear()
            state, trace = walk(None, 0, readings[:rings])
            assert state == readings[:rings].sum() and np.array_equal(trace, np.cumsum(readings[:rings])[-300:])
        assert sum(taken) <= BLOCK + 5


@pytest.mark.parametrize("cut", [20, -2])
def test_a_half_written_row_waits_for_its_end(watcher, path, cut):
    before = one_pass(path)
    append(path, LINES[51][:cut])
    assert said(watcher.poll()) == before
    append(path, LINES[51][cut:])
    assert said(watcher.poll()) == one_pass(path) != before


def test_a_row_that_its_logger_never_finishes_is_left_out_with_a_warning(watcher, path):
    append(path, LINES[51][:-4])
    assert watcher.poll().next_ring == 51
    found = watcher.poll(time.time() + 11)
    assert found.next_ring == 51 and "left out" in found.warnings[0]


def test_a_file_saved_with_no_line_end_is_read_whole_after_a_while_with_a_warning(watcher, path):
    path.write_bytes(text(51).rstrip().replace("\n", "\r\n").encode())
    assert watcher.poll().next_ring == 51
    found = watcher.poll(time.time() + 11)
    assert found.next_ring == 52 and "no line end" in found.warnings[0]


def test_an_older_export_is_not_shown_as_new(watcher, path):
    path.write_text(text(40))
    found = watcher.poll() or watcher.poll(time.time() + 2)
    assert "gone back from ring 50 to ring 40" in found.warnings[0]


def test_a_file_of_a_folder_that_has_only_its_headers_yet_is_passed_over(tmp_path):
    for ring in (1, 2):
        (tmp_path / f"{ring}.csv").write_text(LINES[0] + LINES[ring])
    (tmp_path / "3.csv").write_text(LINES[0])
    log = tbmjax.read_log(tmp_path, PROJECT)
    assert log["ring"].tolist() == [1, 2] and any("no rows: 3.csv" in note for note in log.notes)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_whole_lines_in_any_encoding(encoding, end):
    whole = f"环号,间隙{end}1,36{end}"
    assert whole_lines(f"{whole}2,3".encode(encoding)) == whole_lines(whole.encode(encoding)) == whole.encode(encoding)


def test_a_file_that_a_spreadsheet_saves_over_is_not_read_half_way(watcher, path):
    now = time.time()
    path.unlink()
    assert watcher.poll(now) is None
    path.write_text(text(30))
    assert watcher.poll(now + 0.2) is None
    pd.read_csv(MODELS / "rings.csv")[:52].to_csv(
        path, sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n"
    )
    found = watcher.poll(now + 0.4) or watcher.poll(now + 2)
    assert found.next_ring == 53 and said(found) == one_pass(path)


def test_a_locked_file_shows_no_advice_until_it_is_free(watcher, path, monkeypatch):
    def locked(self):
        raise PermissionError(13, "Permission denied", str(self))

    now = time.time()
    append(path, LINES[51])
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", locked)
        assert watcher.poll(now) is None
        found = watcher.poll(now + 2)
        assert watcher.poll(now + 4) is None
    assert found.status == "unreadable" and "rings.csv" in found.warnings[0] and "settings" not in found.as_json()
    assert "cannot be read" in report.html(found) and "<svg" not in report.html(found)
    assert said(watcher.poll(now + 6)) == one_pass(path)


def test_a_log_without_new_rows_is_stale_even_if_it_is_written_again_or_the_watch_restarts(watcher, path):
    later = time.time() + 4 * 3600
    found = watcher.poll(later)
    assert found.status == "stale" and "no new row" in found.warnings[0] and 'class="old"' in report.html(found)
    path.write_text(text(50))
    assert watcher.poll(later + 1).status == "stale"
    append(path, LINES[51])
    assert watcher.poll(later + 2).status == "current"
    os.utime(path, (0, time.time() - 4 * 3600))
    with sheet.Watcher(path, PROJECT) as restarted:
        assert restarted.poll().status == "stale"


@pytest.mark.parametrize("columns", [".", "^(?!ring)"], ids=["numbered", "unnumbered"])
def test_a_restart_knows_a_stale_log_that_was_only_exported_again(path, tmp_path, columns):
    table = pd.read_csv(MODELS / "rings.csv").filter(regex=columns)

    def status_after_a_restart(rings, hours_ago=0):
        table[:rings].to_csv(path, index=False)
        os.utime(path, (0, time.time() - 3600 * hours_ago))
        with sheet.Watcher(path, memory=tmp_path / "out" / "memory") as restarted:
            return restarted.poll().status

    assert status_after_a_restart(10, hours_ago=4) == "stale"
    assert status_after_a_restart(10) == "stale"
    assert status_after_a_restart(11) == "current"
    (tmp_path / "out" / "memory").write_text("{")
    assert status_after_a_restart(11) == "current"


def test_neither_a_corrected_cell_nor_an_older_export_makes_a_stale_log_current(watcher, path):
    later = time.time() + 4 * 3600
    table = pd.read_csv(path)
    table.round(1).to_csv(path, index=False)
    watcher.poll(later)
    assert watcher.poll(later + 2).status == "stale"
    table[:40].to_csv(path, index=False)
    assert (watcher.poll(later + 3) or watcher.poll(later + 5)).status == "stale"


@pytest.mark.parametrize(("hours_ago", "status"), [(12, "current"), (72, "stale")], ids=["time zone", "old"])
def test_a_first_start_goes_by_the_logs_own_dates_if_they_are_clearly_old(path, hours_ago, status):
    times = pd.date_range(end=pd.Timestamp.now() - pd.Timedelta(hours=hours_ago), periods=10, freq="2h").round("s")
    pd.read_csv(path)[:10].assign(time=times).to_csv(path, index=False)
    with sheet.Watcher(path) as watcher:
        assert watcher.poll().status == status


def test_a_folder_and_a_changed_project_are_followed(tmp_path):
    folder, project = tmp_path / "rings", tmp_path / "project.toml"
    folder.mkdir()
    project.write_text(PROJECT.read_text("utf-8"), "utf-8")
    for ring in range(1, 31):
        (folder / f"ring-{ring}.csv").write_text(LINES[0] + LINES[ring])
    with sheet.Watcher(folder, project) as watcher:
        assert watcher.poll().next_ring == 31
        (folder / "ring-31.csv").write_text(LINES[0])
        assert watcher.poll().next_ring == 31
        append(folder / "ring-31.csv", LINES[31])
        assert said(watcher.poll()) == one_pass(folder)
        project.write_text(
            project.read_text("utf-8").replace("[limits]", "[limits]\nstroke_difference_mm = 25"), "utf-8"
        )
        assert said(watcher.poll()) == one_pass(folder, project) != one_pass(folder)


def test_a_new_file_does_not_unsettle_earlier_ones_that_have_no_line_end(tmp_path):
    for ring in range(1, 6):
        (tmp_path / f"{ring}.csv").write_text(LINES[0] + LINES[ring].rstrip())
    now = time.time()
    with sheet.Watcher(tmp_path, PROJECT) as watcher:
        watcher.poll(now)
        watcher.poll(now + 2)
        assert watcher.poll(now + 11).next_ring == 6
        (tmp_path / "6.csv").write_text(LINES[0] + LINES[6])
        assert watcher.poll(now + 12).next_ring == 7


def test_a_young_log_says_why_there_is_no_advice(path):
    path.write_text(text(5))
    with sheet.Watcher(path, PROJECT) as watcher:
        found = watcher.poll()
    assert found.next_ring == 6 and found.advice is None and "too few" in report.html(found)


def test_a_jacking_log_gets_its_own_sheet():
    with sheet.Watcher(MODELS / "drive.csv", PROJECT, sheet.WatchConfig(stale=np.inf)) as watcher:
        found = watcher.poll(time.time() + 20)
    assert found.answer == tbmjax.jacking.predict(tbmjax.read_log(MODELS / "drive.csv", PROJECT)).answer
    assert "Force now" in report.html(found) and found.as_json()["distance_m"] > 0


def test_the_record_has_each_piece_of_advice_once_and_outlasts_a_lock(watcher, path, tmp_path, monkeypatch):
    def locked(self, *arguments, **options):
        raise PermissionError(13, "Permission denied")

    record = sheet.Record(tmp_path / "advice.csv")
    for ring in (51, 52):
        append(path, LINES[ring])
        record.add(found := watcher.poll())
        with monkeypatch.context() as patch, pytest.raises(tbmjax.InputError, match="cannot be written"):
            patch.setattr(Path, "open", locked)
            record.flush()
    record.flush()
    restarted = sheet.Record(tmp_path / "advice.csv")
    restarted.add(found)
    restarted.flush()
    rows = pd.read_csv(tmp_path / "advice.csv")
    assert rows.next_ring.tolist() == [52, 53] and rows.answer[1] == found.answer
    with pytest.raises(tbmjax.InputError, match="record of advice"):
        sheet.Record(path)


def test_the_command_refuses_a_missing_log_and_a_folder_that_is_the_log(run, tmp_path):
    assert "no file" in run("watch", tmp_path / "none.csv", "--out", tmp_path / "out", code=2).stderr
    assert "is an input" in run("watch", tmp_path, "--out", tmp_path, code=2).stderr


def test_the_command_keeps_its_files_up_to_date_until_it_is_stopped(path, tmp_path):
    out = tmp_path / "out"

    def wait_for(ring):
        deadline = time.monotonic() + 120
        while not ((out / "advice.csv").exists() and f",{ring}," in (out / "advice.csv").read_text("utf-8")):
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(0.1)
        return json.loads((out / "metrics.json").read_text("utf-8"))

    command = [sys.executable, "-m", "tbmjax", "watch", path, "--project", PROJECT, "--out", out]
    # Compiled as in this process, so that the two agree to the last digit.
    environment = os.environ | {"XLA_FLAGS": ""}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        try:
            wait_for(51)
            append(path, LINES[51])
            assert wait_for(52) == json.loads(one_pass(path))
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0 and "Ring 52" in (out / "report.html").read_text("utf-8")
