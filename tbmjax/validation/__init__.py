"""The physics' validation benchmark, on the device at hand and in both precisions."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import pandas as pd

from tbmjax import jacking, site
from tbmjax.results import Validation
from tbmjax.text import say
from tbmjax.validation import realism
from tbmjax.validation.engines import check_engines
from tbmjax.validation.equations import Check, check_equation, check_limits
from tbmjax.validation.references import EQUATIONS

__all__ = ["validate"]


def _rows(suite_fn: Callable[[], Iterator[Check]], precision: str) -> list[tuple]:
    """A row for each of a suite's checks. The precision holds for this thread alone."""
    with jax.enable_x64(precision == "float64"):
        return [(check.subject, check.check, precision, float(check.error), check.tolerance) for check in suite_fn()]


def _run_all(log: site.Log | None, progress: Callable[[str, int, int], None] | None) -> tuple[pd.DataFrame, ...]:
    """The table of checks, and that of the drives' statistics. Two threads work, so one compiles while one traces."""
    own = None if log is None else realism.statistics_of(log)
    precisions = ("float32", "float64")
    engines = [(partial(check_engines, converge=precision == "float64"), precision) for precision in precisions]
    equations = [*(partial(check_equation, name) for name in EQUATIONS), check_limits]
    suites = [*engines, *((suite_fn, precision) for precision in precisions for suite_fn in equations)]
    pool = ThreadPoolExecutor(2)
    try:
        statistics = pool.submit(realism.compare, own)
        rows = []
        for done, found in enumerate(pool.map(lambda suite: _rows(*suite), suites)):
            rows += found
            if progress:
                progress("Validating", done, len(suites))
        table = pd.DataFrame(rows, columns=["subject", "check", "precision", "error", "tolerance"])
        return table.assign(passed=table.error <= table.tolerance), statistics.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _worst(checks: pd.DataFrame) -> pd.DataFrame:
    """Each subject's check that came nearest to its tolerance."""
    shares = (checks.error / checks.tolerance).fillna(float("inf"))
    return checks.loc[shares.sort_values().index].groupby("subject").tail(1).sort_index()


def validate(log: site.Log | None = None, *, progress: Callable[[str, int, int], None] | None = None) -> Validation:
    """Check every equation and both engines, and set simulated drives beside real ones.

    Args:
        log: A shield's log of 100 rings or more, whose statistics are shown too.
        progress: Called with a label, what is done and how much there is.

    Returns:
        `checks` has each error beside its tolerance, and `passed` says whether all are within.

    Raises:
        InputError: The log is too short, or lacks the deviations or the jack pressures with their places.
    """
    table, statistics = _run_all(log, progress)
    device = jax.devices()[0].device_kind
    answer = say(
        "{passed} of {total} checks pass on {device}.", passed=int(table.passed.sum()), total=len(table), device=device
    )
    failed = ", ".join(table.subject[~table.passed].unique())
    warnings = (say("Do not rely on these here: {subjects}.", subjects=failed),) if failed else ()
    cases = jacking.left_out()
    notes = (
        say("The table shows each subject's check that came nearest to its tolerance."),
        say(
            "Zhanjiang and TSJY are public logs of large slurry shields. The range is that of {drives} simulated "
            "slurry drives.",
            drives=realism.DRIVES,
        ),
        say(
            "With each measured jacking drive left out in turn, the design's P10 to P90 holds {within} of {total}.",
            within=int(cases.within.sum()),
            total=len(cases),
        ),
    )
    return Validation(
        name=f"JAX {jax.__version__}",
        simulated=False,
        answer=answer,
        worst_checks=_worst(table),
        checks=table,
        passed=bool(table.passed.all()),
        statistics=statistics,
        cases=cases,
        warnings=warnings,
        notes=notes,
    )
