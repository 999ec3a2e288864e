"""The posture model: it forecasts the four deviations, and advises the jack pressures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tbmjax import shield, site
from tbmjax.errors import InputError
from tbmjax.plan import steering
from tbmjax.posture import paper
from tbmjax.posture.results import Calibration, PostureAdvice, PostureForecast
from tbmjax.results import Explanation, about
from tbmjax.shield import (
    BAR,
    OUTLOOK_RINGS,
    Decision,
    Refitter,
    ShieldModel,
    Situation,
    Steered,
    dialled,
    limit_warnings,
    setting_fields,
    standing_of,
    whatif,
    wording,
)
from tbmjax.site import DEVIATIONS
from tbmjax.text import say
from tbmjax.twin.steering import Course

GOALS = ("closest", "fewest", "balanced")


class PostureModel(ShieldModel):
    """What `posture.fit` gives."""

    job = "posture"

    def predict(self, log: site.Log, settings: whatif.Given = None, *, at: int | None = None) -> PostureForecast:
        """The four deviations 1 to 5 rings after the log's end, with 90% intervals.

        Args:
            log: The drive so far.
            settings: None for how this crew usually steers; "held" for the last ring's pressures; or pressures of your
                own in the log's units, as {quantity: value} or one such for each ring ahead.
            at: A ring as of which to answer, in place of the last.

        Raises:
            InputError: If the answer would rest on a reading that is not believed, or a setting is impossible.
        """
        situation = self.situation(log, at)
        asked = whatif.what_if(self.twin, situation, settings)
        situation = situation._replace(warnings=[*asked.warnings, *situation.warnings])
        course = whatif.course_of(self.twin, situation, asked.tilt_change)
        condition = say("With these pressures")
        if settings is None or isinstance(settings, str):
            condition = say("As this crew usually steers") if settings is None else say("With the pressures held")
        return _forecast(situation, course, condition)

    def advise(self, log: site.Log, goal: str = "closest", *, at: int | None = None) -> PostureAdvice:
        """The next ring's pressures, at the same total thrust.

        Args:
            log: The drive so far.
            goal: "closest" to the line; the "fewest" adjustments that stay within the limit; or "balanced", the
                compromise between horizontal deviation, vertical deviation and size of adjustment.
            at: A ring as of which to answer, in place of the last.

        Raises:
            InputError: If a reading that it rests on is not believed, or the groups' places are unknown or wrong.
        """
        if goal not in GOALS:
            raise InputError(f"There is no goal {goal!r}. Choose from: {', '.join(GOALS)}.")
        decision = Decision.of(self, self.situation(log, at), fewest=goal == "fewest")
        moves = np.asarray(decision.moves)
        if goal == "balanced":
            from tbmjax.search import nearest_to_ideal

            shares, trade_offs = steering.front(decision.problem, moves)
            moves = moves * shares[nearest_to_ideal(trade_offs)]
        return _advice(decision, moves, goal)


def _history(log: site.Log) -> pd.DataFrame:
    """The believed deviations against the best measure of place that the log has, which is the first column."""
    place: dict[str, Any] = {"row": log.data.index}
    if "ring" in log:
        place = {"ring": log["ring"]}
    elif (chainage := site.chainage_of(log)) is not None:
        place = {"chainage": chainage}
    return pd.DataFrame(place | {name: log.as_logged(name, log[name]) for name in DEVIATIONS}, log.data.index)


def _forecast(situation: Situation, course: Course, condition: str) -> PostureForecast:
    rings = situation.rings
    log = rings.log
    head, tail = course.mean[OUTLOOK_RINGS - 1, :, :2].T
    answer = say(
        "{condition}, at {ring} the head should be {head}, and the tail {tail}, give or take {doubt:.0f} mm; the limit "
        "is {limit:g} mm.",
        condition=condition,
        ring=rings.ring_name(OUTLOOK_RINGS),
        head=wording.place(np.asarray(head)),
        tail=wording.place(np.asarray(tail)),
        doubt=course.deviations.half_width[OUTLOOK_RINGS - 1].max(),
        limit=log.project.limits.deviation_mm,
    )
    return PostureForecast(
        table=whatif.forecast_table(rings, course, OUTLOOK_RINGS),
        unit=log.unit_of(DEVIATIONS),
        answer=answer,
        limit_mm=log.project.limits.deviation_mm,
        millimetre=abs(log.as_logged(DEVIATIONS[0], 1e-3)),
        history=_history(log),
        standing_fn=lambda: standing_of(situation),
        **about(log, warnings=[*limit_warnings(rings, course), *situation.warnings], notes=rings.jacks.notes),
    )


def _answer(decision: Decision, steered: Steered, fields: dict[str, dict[str, Any]]) -> str:
    rings = decision.situation.rings
    names = rings.jacks.names
    advised, held = (np.sqrt(np.mean(course.mean[..., :2] ** 2)) for course in (steered.advised, steered.held))
    figures = {"ring": rings.ring_name(1), "rings": whatif.RINGS, "held": held}
    if steered.keeps:
        return say(
            "For {ring}, keep the pressures: over the next {rings} rings the expected path of head and tail lies "
            "{held:.0f} mm off the line on average.",
            **figures,
        )
    return say(
        "For {ring}, change the jack pressures by up to {change:g} {unit}: over the next {rings} rings the expected "
        "path of head and tail lies {advised:.0f} mm off the line on average, against {held:.0f} mm with no change.",
        change=dialled(fields["current"], fields["settings"], rings.log.as_logged(names[0], BAR)).change.abs().max(),
        unit=fields["units"][names[0]],
        advised=advised,
        **figures,
    )


def _advice(decision: Decision, moves: np.ndarray, goal: str, pressure: np.ndarray | None = None) -> PostureAdvice:
    """The advice to make the `moves`; or to set the `pressure` [bar] and hold it, whatever the limits."""
    situation = decision.situation
    log = situation.rings.log
    steered = decision.steered(moves) if pressure is None else decision.holding(pressure)
    fields = setting_fields(situation.rings, steered.pressure)

    def front() -> pd.DataFrame:
        advised = steering.trade_offs(np.ones(2), decision.problem, moves).tolist()
        _, trade_offs = steering.front(decision.problem, np.asarray(decision.moves))
        table = pd.DataFrame(trade_offs, columns=["horizontal", "vertical", "adjustment"]).assign(picked=False)
        table.loc[len(table)] = [*advised, True]
        return table.assign(adjustment=log.as_logged(situation.rings.jacks.names[0], BAR * table.adjustment))

    return PostureAdvice(
        **fields,
        expected=decision.expected(steered),
        planned_settings=decision.planned_pressures(steered),
        keeps_pressures=steered.keeps,
        forecast_fn=lambda: _forecast(situation, steered.held, say("With the pressures held")),
        front_fn=front,
        answer=_answer(decision, steered, fields),
        goal=goal,
        **about(log, warnings=[*steered.warnings, *situation.warnings]),
    )


def fit(logs: site.Log | Sequence[site.Log], *, seed: int = 0, calibration: Calibration | None = None) -> PostureModel:
    """Fit on one log or several.

    Args:
        logs: The last is the drive in hand. Earlier ones, such as another drive of the machine, act as a prior for it.
        seed: The fit has nothing random in it, so any seed gives the same model.
        calibration: What `calibrate` gave, to sharpen the prior. Otherwise that comes from the project.

    Raises:
        InputError: If a log lacks a deviation or the jack pressures, or has under 20 rings.
    """
    return PostureModel.fit(logs, calibration.scenes if calibration else None)


def _fitted(log: site.Log, model: PostureModel | None, at: int | None = None) -> PostureModel:
    return model or Refitter(PostureModel).fit(site.up_to_ring(log, at))


def predict(
    log: site.Log, model: PostureModel | None = None, *, settings: whatif.Given = None, at: int | None = None
) -> PostureForecast:
    """Forecast the four deviations 1 to 5 rings after a log's end.

    Args:
        log: With the four deviations and the jack pressures.
        model: A stored one; by default that of `fit(log)`.
        settings, at: As in `PostureModel.predict`.

    Returns:
        Each deviation with its 90% interval, in the log's unit.

    Raises:
        InputError: As `fit` and `PostureModel.predict`.
    """
    return _fitted(log, model, at).predict(log, settings, at=at)


def advise(
    log: site.Log,
    model: PostureModel | None = None,
    *,
    goal: str = "closest",
    method: str = "tbmjax",
    at: int | None = None,
) -> PostureAdvice:
    """Advise the next ring's jack pressures, at the same total thrust.

    Args:
        log: With the four deviations and the jack pressures.
        model: A stored one; by default that of `fit(log)`.
        goal, at: As in `PostureModel.advise`.
        method: "tbmjax"; or "paper", where that paper's grid controller chooses and the twin shows the effect.

    Returns:
        The pressures in the log's unit, and the deviations that are expected with and without the change.

    Raises:
        InputError: As `fit` and `PostureModel.advise`, or there is no such method.
    """
    if method not in {"tbmjax", "paper"}:
        raise InputError(f"There is no method {method!r} of advice. Choose tbmjax or paper.")
    model = _fitted(log, model, at)
    if method == "tbmjax":
        return model.advise(log, goal, at=at)

    decision = Decision.of(model, model.situation(log, at))
    rings = decision.situation.rings
    settings = paper.fit(rings.log.with_others()).with_all_inputs().advise(rings.log.with_others())
    pressure = np.array([settings[name] / rings.log.as_logged(name, BAR) for name in rings.jacks.names])
    moves = np.zeros(decision.moves.shape)
    moves[0] = rings.jacks.tilt(pressure - rings.jacks.pressures(rings.log)[-1])
    return _advice(decision, moves, "paper", pressure)


def explain(log: site.Log, model: PostureModel | None = None, *, seed: int = 0) -> Explanation:
    """Explain each deviation's next move by the twin's inputs.

    Args:
        log: With the four deviations and the jack pressures.
        model: A stored one; by default that of `fit(log)`.
        seed: Picks the rings that are explained.

    Returns:
        For each deviation, the inputs in the order of their effect [mm].

    Raises:
        InputError: As `predict`, or fewer than two inputs vary.
    """
    return shield.explain(_fitted(log, model), log, seed)
