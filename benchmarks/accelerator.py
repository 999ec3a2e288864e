"""`validate`, then the mapped work at sizes that fill a GPU, beside PyTorch and EvoX. The tables go to a file too.

Name some steps to run only those. Without a GPU they run at small sizes, which shows only that they work.
"""

import contextlib
import io
import os
import sys
from pathlib import Path

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch shares the device

import jax

from benchmarks import engine_speed, equations_speed, loop_speed, search_speed, sweep_speed, training_speed
from benchmarks.timing import header, process, row, speed_header, timed
from tbmjax import posture, simulate

TABLES = Path("out/accelerator.md")


def validate():
    seconds, _ = process([sys.executable, "-m", "tbmjax", "validate"])
    print(f"\n`tbmjax validate` passed in {seconds:.0f} s.")


def training(many_rows):
    speed_header()
    training_speed.compare("gap", 500, None, 1000)
    training_speed.compare("gap", many_rows, None, 200)


def one_drive():
    """The jobs on one log, which take its rings one by one, on the GPU and on the same machine's processor."""
    header("one simulated drive", "device", "warm, s", "compilation, s")
    with jax.default_device(jax.devices("cpu")[0]):
        log = simulate.shield(0).log("rings.csv")
    for device in dict.fromkeys([jax.devices()[0], jax.devices("cpu")[0]]):
        with jax.default_device(device):
            first, warm, _ = timed(lambda: posture.advise(log), 3)
        row("`posture.advise`, with its fit", device.platform, warm, first - warm)


def main():
    scale = 1000 if jax.default_backend() == "gpu" else 1
    drives = max(scale // 5, 2)
    steps = {
        "validate": validate,
        "equations": lambda: equations_speed.main(gaps=100_000 * scale, cases=10_000 * scale),
        "rollouts": lambda: engine_speed.main(drives=16 * scale),
        "training": lambda: training(many_rows=1000 * scale),
        "sweeps": lambda: sweep_speed.main(members=max(16 * scale, 32)),
        "search": lambda: search_speed.beside_evox(population=max(10 * scale, 50), generations=100),
        "loops": lambda: loop_speed.closed_loops(drives=drives, batch=drives),
        "jobs": one_drive,
    }
    TABLES.parent.mkdir(exist_ok=True)
    TABLES.write_text(f"# {jax.devices()[0].device_kind}, JAX {jax.__version__}\n")
    for name in sys.argv[1:] or steps:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            print(f"\n## {name}")
            steps[name]()
        print(printed.getvalue(), end="", flush=True)
        with TABLES.open("a", encoding="utf-8") as file:
            file.write(printed.getvalue())


if __name__ == "__main__":
    main()
