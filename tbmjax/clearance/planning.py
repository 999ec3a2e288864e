"""The planner's choice of keys for one log, as tables: each key's plan, the trade-offs, and what binds."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
import pandas as pd

from tbmjax.clearance.keys import KeyRules
from tbmjax.clearance.results import HORIZONS
from tbmjax.errors import InputError
from tbmjax.plan import keys as key_plans
from tbmjax.plan.keys import UNLIMITED
from tbmjax.plan.steering import Problem
from tbmjax.shield import Decision, Rings, ShieldModel, Situation, whatif
from tbmjax.text import say
from tbmjax.twin import Outline
from tbmjax.twin.steering import Settings


@dataclass(frozen=True)
class PlanningConfig:
    """How the plans are compared and explained. A weight is that of the gaps against the deviations.

    Attributes:
        usual_rings: The last rings, over which each gauge's usual gap is taken.
        front_weights: At which the front is traced, a tenfold either way. The first is the advice's.
        overriding_weight: At which the deviations no longer count.
        notable_gain: What lifting a limit must add to the gap for that limit to be named [mm]. Gauges read no finer.
    """

    usual_rings: int = 100
    front_weights: tuple[float, ...] = (1.0, 0.1, 0.3, 3.0, 10.0)
    overriding_weight: float = 30.0
    notable_gain: float = 1.0


CONFIG = PlanningConfig()


def outline_of(rings: Rings) -> Outline:
    """The gap around the ring, for this log's gauges."""
    tail = rings.log.project.machine.tail_inner_diameter_m
    ring = rings.log.project.ring.outer_diameter_m
    usual = np.nanmean(rings.readings.gaps[-CONFIG.usual_rings :], 0)
    nominal = 1e3 * (tail - ring) / 2 if tail and ring else None
    return Outline.of(rings.gauges.angles, usual, nominal)


def planner_rules(rules: KeyRules, rings: Rings) -> key_plans.Rules:
    """The `rules` and the project's limits as the planner takes them."""
    project = rings.log.project
    return key_plans.Rules(
        runs=key_plans.Rules.runs_of(rules.shifts or [0]),
        allowed=np.array([key not in rules.banned and bool(rules.shifts) for key in range(1, rules.positions + 1)]),
        narrowest=np.array(np.radians(project.ring.narrowest_from_key_deg)),
        gap=np.array(project.limits.gap_mm),
        stroke_difference=np.array(project.limits.stroke_difference_mm or UNLIMITED),
    )


@dataclass(frozen=True)
class KeyPlanner:
    """Plans from a `situation` under `settings`. With a `posture` problem and its moves, it plans the pressures too."""

    model: ShieldModel
    situation: Situation
    settings: Settings
    rules: KeyRules
    posture: tuple[Problem, jax.Array] | None

    @classmethod
    def of(
        cls, model: ShieldModel, situation: Situation, tilt_change: np.ndarray | None, decision: Decision | None = None
    ) -> "KeyPlanner":
        """The planner under a `tilt_change` as in `whatif.settings_of`. With a `decision` it plans pressures too."""
        settings = whatif.settings_of(model.twin, situation, tilt_change)
        posture = None if decision is None else (decision.problem, decision.moves)
        return cls(model, situation, settings, KeyRules.of(situation.rings.log), posture)

    def plans(self, weight: float = 1.0) -> pd.DataFrame:
        """The best plan for each key that may come next, the best first. `weight` scales the gaps against the posture.

        Raises:
            InputError: If no key can follow.
        """
        rings = self.situation.rings
        found = key_plans.plans(
            self.model.twin,
            self.situation.state,
            self.settings,
            np.array(self.rules.last),
            planner_rules(self.rules, rings),
            outline_of(rings),
            self.posture,
            np.array(weight),
        )
        found = jax.device_get(found)
        table = pd.DataFrame(
            {
                "key": found.keys[:, 0].astype(int),
                "keys": found.keys.tolist(),
                "cost": found.cost.astype(float),
                "moves": list(found.moves),
                "next_gap_mm": found.gaps[:, 0].astype(float),
                "smallest_gap_mm": found.gaps[:, :HORIZONS].min(1).astype(float),
                "deviation_mm": found.deviation.astype(float),
                "stroke_difference_mm": found.stroke_difference.astype(float),
            }
        )
        if np.isinf(table.cost).all():
            raise InputError(
                say(
                    "No key can follow key {key}: each lines up a joint or is banned. Check [ring] in the "
                    "project file.",
                    key=self.rules.last,
                )
            )
        return table[np.isfinite(table.cost)].sort_values("cost", kind="stable", ignore_index=True)

    def ranking(self, plans: pd.DataFrame, smallest: pd.DataFrame) -> pd.DataFrame:
        """Every key position, with its figures or the reason why it cannot be used.

        The planner works with the expected outline, whose least gap is wider than the least gap that is to be expected.
        So all plans' gaps are lowered by what that takes off the best one's, as in its forecast's `smallest`.
        """
        plans = plans.assign(
            next_gap_mm=plans.next_gap_mm - plans.next_gap_mm[0] + smallest.gap_mm[0],
            smallest_gap_mm=plans.smallest_gap_mm - plans.smallest_gap_mm[0] + smallest.gap_mm.min(),
        )
        best = plans.iloc[0]
        limit = self.situation.rings.log.project.limits.gap_mm

        def reason(row: Any) -> str:
            if row.smallest_gap_mm < limit:
                return say("the gap falls under {limit:g} mm", limit=limit)
            if row.key == best.key:
                return say("the best plan")
            if row.smallest_gap_mm < best.smallest_gap_mm:
                return say("leaves {less:.1f} mm less gap", less=best.smallest_gap_mm - row.smallest_gap_mm)
            return say("needs more steering or stroke difference")

        ranked = plans.drop(columns=["moves", "cost"]).assign(allowed=True)
        ranked["reason"] = pd.Series([reason(row) for row in plans.itertuples()], dtype=object)
        others = [key for key in range(1, self.rules.positions + 1) if key not in set(plans.key)]
        reasons = pd.Series([self.rules.refusal(key) or say("no key could follow it") for key in others], dtype=object)
        return pd.concat(
            [ranked, pd.DataFrame({"key": others, "allowed": False, "reason": reasons})], ignore_index=True
        )

    def front(self) -> pd.DataFrame:
        """The plans that none beats in both gap and deviation, or stroke difference, as the gaps count less or more."""
        import moocore

        plans = pd.concat(
            [self.plans(weight).assign(weight=weight) for weight in CONFIG.front_weights], ignore_index=True
        )
        other = plans.deviation_mm if self.posture else plans.stroke_difference_mm.fillna(0.0)
        plans["picked"] = plans.index == 0
        optimal = moocore.is_nondominated(np.column_stack([-plans.smallest_gap_mm, other]))
        shown = plans[optimal | plans.picked].drop(columns=["moves", "cost"])
        return shown.sort_values("smallest_gap_mm", ignore_index=True)

    def binding_limit(self, reached: float) -> str:
        """The limit whose removal would open the smallest gap most, beyond the `reached` one [mm]."""
        free = replace(self.rules, shifts=list(range(self.rules.positions)), banned=set())
        trials = {say("the keys that are allowed"): replace(self, rules=free, posture=None).plans()}
        if self.posture:
            problem, moves = self.posture
            jacks = problem.policy.actuators
            wide = jacks._replace(
                lower=jacks.lower - UNLIMITED, upper=jacks.upper + UNLIMITED, step=jacks.step + UNLIMITED
            )
            unlimited = problem._replace(policy=problem.policy._replace(actuators=wide))
            trials[say("the limits on jack pressure")] = replace(self, posture=(unlimited, moves)).plans()
            trials[say("the limit on deviation")] = self.plans(CONFIG.overriding_weight)
        gaps = {name: plans.smallest_gap_mm.max() for name, plans in trials.items()}
        name = max(gaps, key=gaps.__getitem__)
        return name if gaps[name] > reached + CONFIG.notable_gain else say("the taper of the rings")
