"""Run a paper's study over several seeds, and pool them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from tbmjax import site
from tbmjax.anomaly import EVENT_COLUMNS
from tbmjax.errors import InputError
from tbmjax.site import read_table
from tbmjax.studies.results import Exhibit, Outcome, Reproduction, Trial
from tbmjax.studies.scoring import Setting
from tbmjax.text import say

PAPERS = ("clearance", "posture", "anomaly", "jacking")
BUDGETS = ("tiny", "quick", "full")
_STEPS = 100  # of the progress bar for each seed
_VERDICTS = {Outcome.HOLDS: say("holds"), Outcome.TIE: say("tie"), Outcome.FAILS: say("fails")}
_FULL_COSTS = {
    "clearance": say("10 seeds, with searches of 1,000 generations: roughly half an hour of one core."),
    "posture": say("1 seed, with 100 generations of 20 members for each of 12 models: roughly half a day of one core."),
    "anomaly": say("20 seeds of the whole method: roughly twenty minutes of one core."),
    "jacking": say("10 seeds, with 3,000 steps for each network: roughly ten minutes of one core."),
}


def cost_of(paper: str) -> str:
    """What a paper's full budget is, and about how long it takes."""
    return say("The full budget is {cost}", cost=_FULL_COSTS[paper])


def _pooled(exhibits: list[Exhibit]) -> Exhibit:
    """The median over the seeds of a table of numbers under a named index; of anything else, the first seed's."""
    first = exhibits[0]
    if not any(first.rows.index.names) or first.rows.select_dtypes("number").shape != first.rows.shape:
        return first
    rows = pd.concat([exhibit.rows for exhibit in exhibits])
    return replace(first, rows=rows.groupby(level=rows.index.names, sort=False).median())


def _verdict(outcomes: list[Outcome]) -> str:
    """What the seeds say of one claim. It is mixed only if it holds in some of them."""
    if len(set(outcomes)) == 1:
        return _VERDICTS[outcomes[0]]
    return say("mixed") if Outcome.HOLDS in outcomes else say("ties or fails")


def _verdicts(trials: list[Trial]) -> pd.DataFrame:
    rows = []
    for claim in dict.fromkeys(claim for trial in trials for claim in trial.claims):
        outcomes = [trial.claims[claim] for trial in trials if claim in trial.claims]
        verdict = _verdict(outcomes)
        rows.append((claim, outcomes.count(Outcome.HOLDS), outcomes.count(Outcome.TIE), len(outcomes), verdict))
    # As objects, the sentences keep their translations.
    table = pd.DataFrame(rows, columns=["claim", "holds_in", "ties_in", "seeds", "verdict"], dtype=object)
    return table.astype({"holds_in": int, "ties_in": int, "seeds": int})


def _events_of(events: Any, log: site.Log) -> pd.DataFrame | None:
    truth = read_table(events, None, EVENT_COLUMNS, [])
    rings = site.resample.ring_numbers(log)
    for event in truth.itertuples():
        if rings is None or not ((rings >= event.start_ring) & (rings <= event.end_ring)).any():
            raise InputError(
                f"The event in row {event.Index} has no ring of {log.name}. Check its first and last ring."
            )
    return truth.sort_values("start_ring") if len(truth) else None


def reproduce(
    paper: str,
    logs: site.Log | Sequence[site.Log] = (),
    *,
    budget: str = "quick",
    seed: int = 0,
    seeds: int | None = None,
    events: pd.DataFrame | str | Path | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Reproduction:
    """Run a paper's whole study, and say which of its claims hold.

    Args:
        paper: One of `PAPERS`.
        logs: Your own: one drive, or for "jacking" three or more. By default each seed simulates a site.
        budget: "quick"; "full", the paper's own (see `cost_of`); or "tiny", which only shows that the study runs.
        seed: The first seed.
        seeds: How many to run; by default the budget's.
        events: For "anomaly" on your own log, its true events: a table or a file with start_ring, end_ring, scenario.
        progress: Called with a label, what is done and how much there is.

    Returns:
        The verdicts, and the paper's tables and figures beside its printed values.

    Raises:
        InputError: There is no such paper or budget, or the logs lack what the study needs.
    """
    for kind, name, known in (("paper", paper, PAPERS), ("budget", budget, BUDGETS)):
        if name not in known:
            raise InputError(f"There is no {kind} {name!r}. Choose from: {', '.join(known)}.")
    if seed < 0 or (seeds is not None and seeds < 1):
        raise InputError(f"The seed is {seed} and the number of seeds {seeds}; they must be at least 0 and 1.")
    drives = tuple(site.as_logs(logs)) if logs else ()
    if events is not None and not (paper == "anomaly" and drives):
        raise InputError("Only the anomaly paper takes events, and only with your own log. Leave them out.")
    if len(drives) > 1 and paper != "jacking":
        raise InputError(f"The {paper} paper studies one drive, and these are {len(drives)}. Give one.")
    study = import_module(f"tbmjax.studies.{paper}")
    truth = None if events is None else _events_of(events, drives[-1])
    chosen = tuple(range(seed, seed + (seeds or study.BUDGETS[budget].seeds)))
    trials = []
    for done, one in enumerate(chosen):

        def report(label: str, share: float, done: int = done) -> None:
            if progress:
                progress(
                    f"Seed {done + 1} of {len(chosen)}: {label}", int(_STEPS * (done + share)), _STEPS * len(chosen)
                )

        report("reading" if drives else "simulating", 0.0)
        trials.append(study.trial(Setting(drives, one, budget, truth, report)))
    report("done", 1.0)

    claims = _verdicts(trials)
    answer = say(
        "Of {count} claims tested, {held} held in every seed, {tied} tied in every seed and {failed} failed in "
        "every seed. Seeds: {seeds}.",
        count=len(claims),
        held=int(sum(claims.holds_in == claims.seeds)),
        tied=int(sum(claims.ties_in == claims.seeds)),
        failed=int(sum(claims.holds_in + claims.ties_in == 0)),
        seeds=len(chosen),
    )
    warnings = [warning for trial in trials for warning in trial.warnings]
    if budget == "tiny":
        warnings.insert(0, say("The tiny budget only shows that the study runs. Its verdicts mean nothing."))
    notes = [*trials[0].notes, *([] if budget == "full" else [cost_of(paper)])]
    exhibits = [
        _pooled([one for trial in trials for one in trial.exhibits if one.name == first.name])
        for first in trials[0].exhibits
    ]
    return Reproduction(
        name=trials[0].site,
        simulated=trials[0].simulated,
        answer=answer,
        warnings=tuple(dict.fromkeys(warnings)),
        notes=tuple(notes),
        paper=paper,
        title=study.TITLE,
        budget=budget,
        seeds=chosen,
        claims=claims,
        exhibits=tuple(exhibits),
    )
