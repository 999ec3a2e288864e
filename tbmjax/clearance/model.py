"""The clearance model: it forecasts every gap, and plans the keys together with the jack pressures."""

from collections.abc import Sequence

from tbmjax import shield, site
from tbmjax.clearance import paper
from tbmjax.clearance.advising import advice_of
from tbmjax.clearance.forecasting import forecast_of
from tbmjax.clearance.keys import KeyRules
from tbmjax.clearance.planning import KeyPlanner
from tbmjax.clearance.results import ClearanceAdvice, ClearanceForecast, PaperSearch
from tbmjax.errors import InputError
from tbmjax.posture import Calibration
from tbmjax.results import Explanation, about
from tbmjax.shield import (
    Refitter,
    ShieldModel,
    whatif,
)


class ClearanceModel(ShieldModel):
    """What `clearance.fit` gives."""

    job = "clearance"

    def predict(
        self,
        log: site.Log,
        keys: Sequence[int] | None = None,
        settings: whatif.Given = None,
        *,
        at: int | None = None,
    ) -> ClearanceForecast:
        """Each gauge and the smallest gap in the next three rings, with 90% intervals.

        Args:
            log: The ring report so far.
            keys: Of the next rings; by default the best. Rings beyond those given are taken as untapered.
            settings: None for how this crew usually steers; "held" for the last ring's pressures; or pressures and
                `key_position` of your own in the log's units, as {quantity: value} or one such for each ring ahead.
            at: A ring as of which to answer, in place of the last.

        Raises:
            InputError: If the answer would rest on a reading that is not believed, or a setting is impossible.
        """
        situation = self.situation(log, at)
        tilt_change, chosen, warnings = whatif.what_if(self.twin, situation, settings)
        if keys is not None:
            chosen = whatif.checked_keys(keys, situation.rings)
        if chosen:
            warnings += KeyRules.of(situation.rings.log).warnings_on(chosen)
        situation = situation._replace(warnings=[*warnings, *situation.warnings])
        if not chosen and "key" in self.twin.signals:
            chosen = KeyPlanner.of(self, situation, tilt_change).plans()["keys"][0]
        return forecast_of(situation, whatif.course_of(self.twin, situation, tilt_change, chosen), chosen)

    def advise(self, log: site.Log, *, at: int | None = None) -> ClearanceAdvice:
        """The next key, and the jack pressures where the log has the four deviations.

        Args:
            log: The ring report so far.
            at: A ring as of which to answer, in place of the last.

        Raises:
            InputError: If a reading that it rests on is not believed, no key can follow, or the log contradicts the
                keys' numbering or the groups' places.
        """
        return advice_of(self, self.situation(log, at))


def fit(
    logs: site.Log | Sequence[site.Log], *, seed: int = 0, calibration: Calibration | None = None
) -> ClearanceModel:
    """Fit on one ring report or several. It uses all that the twin can follow in them.

    Args:
        logs, seed, calibration: As for `posture.fit`.

    Raises:
        InputError: If a log has under three gauges or under 20 rings.
    """
    return ClearanceModel.fit(logs, calibration.scenes if calibration else None)


def _fitted(log: site.Log, model: ClearanceModel | None, at: int | None = None) -> ClearanceModel:
    return model or Refitter(ClearanceModel).fit(site.up_to_ring(log, at))


def predict(
    log: site.Log,
    model: ClearanceModel | None = None,
    *,
    keys: Sequence[int] | None = None,
    settings: whatif.Given = None,
    at: int | None = None,
) -> ClearanceForecast:
    """Forecast the tail gaps in the three rings after a log's end.

    Args:
        log: A ring report with three or more gauges.
        model: A stored one; by default that of `fit(log)`.
        keys, settings, at: As in `ClearanceModel.predict`.

    Returns:
        Each gauge's gap in the log's unit, and the smallest gap around the ring [mm], with 90% intervals.

    Raises:
        InputError: As `fit` and `ClearanceModel.predict`.
    """
    return _fitted(log, model, at).predict(log, keys, settings, at=at)


def advise(
    log: site.Log, model: ClearanceModel | None = None, *, method: str = "tbmjax", at: int | None = None
) -> ClearanceAdvice | PaperSearch:
    """Advise the next key, together with the jack pressures.

    Args:
        log: A ring report with three or more gauges, and the key positions.
        model: A stored one; by default that of `fit(log)`.
        method: "tbmjax"; or "paper" for that paper's search, which fits networks of its own.
        at: A ring as of which to answer, in place of the last.

    Returns:
        The settings in the log's units, and every key's rank; or what the paper's search picks.

    Raises:
        InputError: As `fit` and `ClearanceModel.advise`, or there is no such method.
    """
    if method not in {"tbmjax", "paper"}:
        raise InputError(f"There is no method {method!r} of advice. Choose tbmjax or paper.")
    log = site.up_to_ring(log, at)
    if method == "tbmjax":
        return _fitted(log, model).advise(log)
    return paper.advise(log)


def explain(
    log: site.Log, model: ClearanceModel | None = None, *, method: str = "tbmjax", seed: int = 0
) -> Explanation:
    """Explain each gap's next move by the twin's inputs.

    Args:
        log: A ring report with three or more gauges.
        model: A stored one; by default that of `fit(log)`.
        method: "tbmjax"; or "paper" to explain each gap itself by the inputs of that paper's network.
        seed: Picks the rings that are explained, and the network's first weights.

    Returns:
        For each gauge, the inputs in the order of their effect [mm].

    Raises:
        InputError: As `predict`, or there is no such method.
    """
    if method not in {"tbmjax", "paper"}:
        raise InputError(f"There is no method {method!r} to explain. Choose tbmjax or paper.")
    if method == "tbmjax":
        return shield.explain(_fitted(log, model), log, seed)
    from tbmjax.explain import leading_inputs

    summaries = paper.fit(log, seed=seed).summaries(seed)
    return Explanation(summaries=summaries, unit="mm", answer=leading_inputs(summaries), **about(log))
