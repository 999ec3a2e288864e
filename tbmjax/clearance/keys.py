"""Which keys may follow which."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tbmjax import physics, site
from tbmjax.errors import InputError
from tbmjax.shield.sensors import key_positions
from tbmjax.text import say


@dataclass(frozen=True)
class KeyRules:
    """Keys run from 1 to `positions`.

    The `shifts` come from the segment angles, or else are those `seen` in the log.
    """

    positions: int
    last: int
    shifts: list[int]
    banned: set[int]
    seen: bool

    @classmethod
    def of(cls, log: site.Log) -> "KeyRules":
        positions, ring, keys = key_positions(log), log.project.ring, log["key_position"]
        if np.isnan(keys[-1]):
            raise InputError(
                say(
                    "{file}, row {row}: the last ring has no key position. Enter it.",
                    file=log.name,
                    row=log.data.index[-1],
                )
            )
        banned = {(key - 1) % positions + 1 for key in ring.banned_keys}
        if ring.segment_angles_deg:
            shifts = physics.free_key_shifts(np.radians(ring.segment_angles_deg).tolist(), positions)
        else:
            steps = np.diff(keys)[~np.isnan(np.diff(keys))].astype(int) % positions
            shifts = sorted(set(steps.tolist()) - {0})
            banned |= set(range(1, positions + 1)) - set(
                ((keys[~np.isnan(keys)] - 1) % positions + 1).astype(int).tolist()
            )
        return cls(positions, (int(keys[-1]) - 1) % positions + 1, shifts, banned, not ring.segment_angles_deg)

    def refusal(self, key: int) -> str:
        """Why `key` cannot come next; empty if it can."""
        if (key - self.last) % self.positions not in self.shifts:
            return say("a shift that the log has not seen") if self.seen else say("joints would line up")
        if key in self.banned:
            return say("banned, or never used") if self.seen else say("banned")
        return ""

    def warnings_on(self, keys: list[int]) -> list[str]:
        """For each of the next `keys` that is not allowed, why."""
        refusals = [replace(self, last=last).refusal(key) for last, key in pairwise([self.last, *keys])]
        return [
            say("Key {key} is not allowed there: {reason}.", key=key, reason=why)
            for key, why in zip(keys, refusals, strict=True)
            if why
        ]
