"""Every command as a whole process, cold and warm, with its peak memory; then the jobs in Python, at two sizes."""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import tbmjax
from benchmarks import timing
from benchmarks.targets import at_most
from benchmarks.timing import header, row, timed

IMPORT = [sys.executable, "-c", "import jax, flax.nnx, pandas"]
LOG = "site/rings.csv --project site/project.toml"
COMMANDS = [
    "--help",
    "demo --out demo",
    "simulate shield --out site",
    "inspect site/stream.csv",
    f"posture fit {LOG} --model posture.tbm",
    f"posture advise {LOG} --model posture.tbm",
    f"posture evaluate {LOG} --out out",
    f"posture predict {LOG}",
    f"clearance advise {LOG}",
    f"clearance predict {LOG}",
    "anomaly detect site/stream.csv --project site/project.toml --out out",
]
SLOW_COMMANDS = [
    f"posture explain {LOG} --out out",
    f"clearance evaluate {LOG} --out out",
    f"calibrate {LOG} --out out",
    "examples --out site",
    "sweep site/sweep.toml --out sweep",
    "jacking design site/jacking-paper.toml --out out",
    "simulate jacking --out pipes",
    "jacking predict pipes/drive-3.csv --project pipes/project.toml",
    "jacking evaluate pipes/drive-3.csv --project pipes/project.toml --out out",
    "validate",
]


def process(arguments, folder, cache):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    return timing.process(arguments, cwd=folder, env=environment | {"XDG_CACHE_HOME": str(cache)})


def commands(folder, listed):
    unit = min(process(IMPORT, folder, folder)[0] for _ in range(3))
    header(
        f"command; importing JAX, Flax and pandas takes {unit:.2f} s",
        "cold, s",
        "warm, s",
        "cold ÷ import",
        "warm ÷ import",
        "peak, GB",
    )
    for index, command in enumerate(listed):
        (cold, memory), (warm, _) = (
            process([sys.executable, "-m", "tbmjax", *command.split()], folder, folder / f"cache-{index}")
            for _ in range(2)
        )
        row(
            "`" + " ".join(word for word in command.split()[:2] if "/" not in word and word != "--out") + "`",
            cold,
            warm,
            cold / unit,
            warm / unit,
            memory,
        )


def busy(folder):
    header("warm, whole process", "alone, s", "three at once, s", "ratio")
    for job in ("posture", "clearance"):

        def evaluate(index, job=job):
            command = f"{job} evaluate {LOG} --out busy-{index}"
            return process([sys.executable, "-m", "tbmjax", *command.split()], folder, folder / "busy-cache")[0]

        alone = min(evaluate(0) for _ in range(3))
        with ThreadPoolExecutor(3) as pool:
            together = max(pool.map(evaluate, range(3)))
        row(f"`{job} evaluate`", alone, together, at_most(together / alone, 3))


def jobs():
    header("Python, warm", "640 rings, s", "6,400 rings, s")
    logs = [tbmjax.simulate.ShieldDrive(3, rings=rings).run().log() for rings in (640, 6400)]
    for job in (tbmjax.posture, tbmjax.clearance):
        models = [job.fit(log) for log in logs]
        row(f"`{job.__name__[7:]}.fit`", *(timed(lambda log=log, job=job: job.fit(log), 1)[1] for log in logs))
        row(
            f"`{job.__name__[7:]}.advise`",
            *(timed(lambda pair=pair: pair[0].advise(pair[1]), 3)[1] for pair in zip(models, logs, strict=True)),
        )


def streams(folder):
    table = pd.read_csv(folder / "site" / "stream.csv").iloc[:, :10]
    header("`anomaly detect`, whole process", "seconds", "peak, GB")
    for rows in (1_000_000, 10_000_000):
        long = table.iloc[np.arange(rows) % len(table)].assign(
            time=np.arange(rows) + 1_700_000_000, ring=np.arange(rows) // 2000
        )
        long.to_parquet(folder / "long.parquet")
        row(
            f"{rows:,} rows",
            *process([sys.executable, "-m", "tbmjax", "anomaly", "detect", "long.parquet"], folder, folder),
        )


def main(listed=COMMANDS + SLOW_COMMANDS):
    with tempfile.TemporaryDirectory() as name:
        commands(Path(name), listed)
        busy(Path(name))
        streams(Path(name))
        jobs()
