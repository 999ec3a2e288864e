from pathlib import Path

import pandas as pd
import pytest

import tbmjax
from tbmjax.sheet.packing import PackedFolder
from tbmjax.site import sources

MODELS = Path(__file__).parents[1] / "models" / "format-1"
TABLE = pd.read_csv(MODELS / "rings.csv")[["ring", "head_vertical", "tail_vertical"]]
PROJECT = tbmjax.read_project(None)


class Site:
    def __init__(self, root, table, rings):
        self.folder = root / "rings"
        self.folder.mkdir()
        self.table = table
        self.packed = PackedFolder(self.folder, root / "view" / "rings")
        self.check([self.write(ring) for ring in rings])

    def write(self, ring, name=None):
        name = name or f"{ring}.csv"
        self.table[ring - 1 : ring].to_csv(self.folder / name, index=False)
        return name

    def check(self, changed):
        found = self.packed.read(PROJECT, changed)
        whole = tbmjax.read_log(self.folder, PROJECT)
        pd.testing.assert_frame_equal(found.data, whole.data)
        assert (found.name, found.notes, found.faulty) == (whole.name, whole.notes, whole.faulty)


def test_a_new_ring_opens_only_the_latest_files(tmp_path, monkeypatch):
    site = Site(tmp_path, TABLE, range(1, 36))
    opened = []
    open_table = sources._open_table
    monkeypatch.setattr(sources, "_open_table", lambda path, *rest: opened.append(path) or open_table(path, *rest))
    for ring in range(36, 61):
        opened.clear()
        log = site.packed.read(PROJECT, [site.write(ring)])
        assert len(opened) <= 26 and log["ring"].tolist() == list(range(1, ring + 1))
    site.check([])


def test_a_packed_file_may_be_corrected_or_removed_and_a_missing_one_may_come_late(tmp_path):
    site = Site(tmp_path, TABLE.copy(), [ring for ring in range(1, 31) if ring != 25])
    site.table.loc[4, "head_vertical"] += 1
    site.check([site.write(5)])
    (site.folder / "1.csv").unlink()
    site.check(["1.csv"])
    site.check([site.write(25, "late.csv")])
    site.check([site.write(31)])


@pytest.mark.parametrize(
    "table", [TABLE.drop(columns="ring"), TABLE.astype(str).replace("7", "jam")], ids=["ring", "cell"]
)
def test_files_whose_names_matter_stay_apart(tmp_path, table):
    site = Site(tmp_path, table, range(1, 31))
    site.check([site.write(31)])
