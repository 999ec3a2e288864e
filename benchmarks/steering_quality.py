"""Advice in closed loop: on the engine, whose ground and machine differ from the project file, and in replays of the
public drives. The simulated deviations are the true ones.
"""

import numpy as np

from benchmarks import linear_quadratic
from benchmarks.drives import have_data, real
from benchmarks.targets import above, at_most, below
from benchmarks.timing import header, row
from tbmjax import posture, simulate
from tbmjax.site import DEVIATIONS

SEEDS, HISTORY, SETTLING, RINGS = range(4000, 4200), 100, 15, 350


def worlds_of(seeds, machines=("epb", "slurry"), **options):
    """A list of worlds for each machine."""
    return [
        [simulate.draw_world(seed, machine, RINGS, **options) for seed in seeds[index :: len(machines)]]
        for index, machine in enumerate(machines)
    ]


def driven(worlds, goal):
    """The deviations (drives, rings, 4) and the smallest gaps [mm], and the steps of the tilt [bar], once settled."""
    deviations, gaps, steps = [], [], []
    for group in worlds:
        drive = simulate.closed_loop(group, goal, HISTORY)
        assert not drive.status.any()
        angles = np.asarray(group[0].scene.machine.jack_angle)
        tilt = drive.jack_pressure @ np.column_stack([np.sin(angles), np.cos(angles)]) / len(angles) / 50
        deviations.append(1e3 * np.stack([getattr(drive, name) for name in DEVIATIONS], 2))
        gaps.append(1e3 * drive.smallest_gap)
        steps.append(np.abs(np.diff(tilt, axis=1, prepend=tilt[:, :1])))
    return (np.concatenate(part)[:, HISTORY + SETTLING :].astype(float) for part in (deviations, gaps, steps))


def closed_loop(seeds=SEEDS, goals=("crew", "closest", "fewest"), **options):
    worlds = worlds_of(seeds, **options)
    header(
        f"{len(seeds)} simulated drives" + "".join(f", {name} {value}" for name, value in options.items()),
        "RMS of head and tail, mm",
        "drives worse than the crew's",
        "worst head",
        "worst tail",
        "rings beyond 30 mm",
        "mean step, bar",
        "rings adjusted",
        "smallest gap, mean mm",
        "drives under 10 mm",
    )
    for goal in goals:
        deviations, gaps, steps = driven(worlds, goal)
        rms = np.sqrt(np.mean(deviations**2, (1, 2)))
        if goal == "crew":
            crew_rms = rms
        sizes = np.abs(deviations)
        cells = [rms.mean(), int(np.sum(rms > crew_rms)), sizes[..., :2].max(), sizes[..., 2:].max()]
        cells += [np.mean(sizes.max(2) > 30), steps.mean(), np.mean(steps.max(2) > 0.8)]
        row(goal, *cells, gaps.min(1).mean(), int(np.sum(gaps.min(1) < 10)))


def replays(share=1.0):
    header(
        "replay",
        "crew's RMS, mm",
        "advice's",
        "on the second plant",
        "its steps over the crew's",
        "linear-quadratic",
        "share of that gain",
    )
    for name in ("zhanjiang", "tsjy"):
        log = real(f"posture/{name}")
        log = log.select(slice(round(share * len(log))))
        found = posture.replay(log)
        crew, advised = found.summary.itertuples()
        best = linear_quadratic.rms_mm(log, len(log) - len(found.paths))
        gained = above((crew.rms_mm - advised.rms_mm) / (crew.rms_mm - best), 2 / 3)
        steps = at_most(advised.mean_step_bar / crew.mean_step_bar, 1.25)
        row(name, crew.rms_mm, below(advised.rms_mm, crew.rms_mm), found.second_rms_mm, steps, best, gained)


def replays_against_truth(seeds=SEEDS[:20]):
    """How far a replay of the crew's log lies from what advice really does on the same simulated drive."""
    truth, first, second = [], [], []
    for machine, own_seeds in {"epb": seeds[::2], "slurry": seeds[1::2]}.items():
        drives = [simulate.ShieldDrive(seed, machine, RINGS).run() for seed in own_seeds]
        advised = simulate.closed_loop([drive.world for drive in drives], history=HISTORY)
        for index, drive in enumerate(drives):
            by_crew = [getattr(drive.truth, name)[HISTORY:] for name in DEVIATIONS]
            by_advice = [getattr(advised, name)[index, HISTORY:] for name in DEVIATIONS]
            found = posture.replay(drive.log(), start=HISTORY)
            truth.append(np.linalg.norm(by_advice) / np.linalg.norm(by_crew))
            first.append(found.summary.rms_mm[1] / found.summary.rms_mm[0])
            second.append(found.second_rms_mm / found.summary.rms_mm[0])
    truth = np.array(truth)
    header(f"{len(seeds)} simulated drives", "advice's RMS over the crew's", "typical factor off", "right about a gain")
    row("the true closed loop", float(np.median(truth)), "", "")
    for name, ratios in {"first plant": np.array(first), "second plant": np.array(second)}.items():
        factor = np.exp(np.mean(np.abs(np.log(ratios / truth))))
        row(name, float(np.median(ratios)), float(factor), int(np.sum((ratios < 1) == (truth < 1))))


def main():
    if have_data():
        replays()
    replays_against_truth()
    closed_loop()
    closed_loop(SEEDS[:50], ("crew", "clearance"), machines=("epb",), radius=350)
