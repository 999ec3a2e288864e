"""`tbmjax watch`: the time from a new ring to its written sheet, and the memory, as a log grows to 10,000 rings.

A ring's cost depends on what happens in it, as an open event must be described, and on its place between two
checkpoints of the twins. So the same rings are timed at each length, at the same place. Time is the process's CPU time.
"""

import resource
import statistics
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import tbmjax
from benchmarks.targets import below
from benchmarks.timing import header, row
from tbmjax.twin.walking import BLOCK

NEW_RINGS = 24  # that are timed at each length
LENGTHS = (200, 200 + 3 * BLOCK, 200 + 39 * BLOCK)


def lengthened(table, rings):
    """A ring report of so many `rings` that ends as the `table` does, after driving it back and forth."""
    there_and_back = pd.concat([table[-2:0:-1], table])
    long = there_and_back.iloc[np.arange(-rings, 0) % len(there_and_back)]
    return long.assign(ring=np.arange(1, rings + 1), chainage=np.arange(1, rings + 1) * table.chainage.diff().median())


def add_rings(path, lines, rings):
    """Add some `rings` of a log's `lines` to the file at `path`, or as a file each to the folder there."""
    for ring in rings:
        file = path / f"{ring}.csv" if path.is_dir() else path
        header = "" if file.exists() else lines[0]
        with file.open("a") as stream:
            stream.write(header + lines[ring])


def ring_seconds(path, table, clock):
    """The median time for each of the last rings of a `table`, as they are added to a new log at `path`."""
    lines = table.to_csv(index=False).splitlines(keepends=True)
    add_rings(path, lines, range(1, len(lines) - NEW_RINGS))
    seconds = []
    with tbmjax.sheet.Watcher(path, path.parent / "project.toml") as watcher:
        watcher.poll()
        for ring in range(len(lines) - NEW_RINGS, len(lines)):
            add_rings(path, lines, [ring])
            start = clock()
            sheet = watcher.poll()
            tbmjax.report.write(path.parent / "out", sheet, live=True)
            seconds.append(clock() - start)
            assert sheet.advice is not None, sheet.warnings
    return statistics.median(seconds)


def main(lengths=LENGTHS, clock=time.process_time):
    drive = tbmjax.simulate.shield(1, rings=640, stream=False)
    table = drive.tables["rings.csv"]
    header("simulated log", "rings", "seconds a ring", "peak memory, MB")
    cases = {
        "posture": (table.filter(regex="^(?!gap|key)"), "log.csv"),
        "posture, keys and gaps": (table, "log.csv"),
        "the same, a file a ring": (table, "rings"),
    }
    for (name, (columns, source)), length in product(cases.items(), lengths):
        with tempfile.TemporaryDirectory() as folder:
            tbmjax.report.write(folder, drive)
            (Path(folder) / "rings").mkdir()
            seconds = ring_seconds(Path(folder) / source, lengthened(columns, length), clock)
        row(name, length, below(seconds, 1), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
