"""The physics' validation benchmark, on the device at hand and in both precisions."""

from collections.abc import Callable
from functools import partial

import jax
import pandas as pd

from tbmjax import jacking, site
from tbmjax.results import Validation
from tbmjax.text import say
from tbmjax.validation import realism
from tbmjax.validation.engines import check_engines
from tbmjax.validation.equations import check_equation, check_limits
from tbmjax.validation.references import EQUATIONS

__all__ = ["validate"]


def _checks(progress: Callable[[str, int, int], None] | None) -> pd.DataFrame:
    """A row for each check in each precision."""
    rows = []
    for precision in ("float32", "float64"):
        double = precision == "float64"
        suites: list[Callable] = [partial(check_equation, name) for name in EQUATIONS]
        suites += [check_limits, partial(check_engines, converge=double)]
        with jax.enable_x64(double):
            for done, suite_fn in enumerate(suites):
                if progress:
                    progress(f"Validating in {precision}", done, len(suites))
                for check in suite_fn():
                    rows.append((check.subject, check.check, precision, float(check.error), check.tolerance))
    table = pd.DataFrame(rows, columns=["subject", "check", "precision", "error", "tolerance"])
    return table.assign(passed=table.error <= table.tolerance)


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
    statistics = realism.compare(log, progress)
    table = _checks(progress)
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
