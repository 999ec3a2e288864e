"""The demo: a simulated drive from its first ring to its ring sheet."""

from dataclasses import replace

from tbmjax import learn, posture, sheet, simulate
from tbmjax.results import Result
from tbmjax.sheet import RingSheet

_RINGS = 400  # enough for the twin to settle, and few enough for a quick demo


def run_demo(seed: int, progress: learn.ProgressFn) -> tuple[RingSheet, list[Result]]:
    """Simulate a drive, score the posture forecast on it, and advise its next ring.

    Args:
        seed: Of the drive.
        progress: Called with a label, the steps done and how many there are.

    Returns:
        The sheet after the drive's last ring; and its advice, the posture's evaluation, and the drive itself.
    """
    progress("Simulating a drive", 0, 4)
    drive = simulate.shield(seed, rings=_RINGS, stream=False)
    log = drive.log("rings.csv")
    progress("Fitting and forecasting", 1, 4)
    evaluation = posture.evaluate(log, seed=seed)
    progress("Advising", 2, 4)
    ring_sheet = sheet.make(log)
    progress("Writing the report", 3, 4)
    # The project keeps its name as plain text. The drive's own can be translated.
    results = [replace(result, name=drive.name) for result in (ring_sheet.lead or evaluation, evaluation)]
    return replace(ring_sheet, name=drive.name), [*results, drive]
