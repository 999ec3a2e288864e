"""Which keys may follow which."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tbmjax import physics, site
from tbmjax.errors import InputError
from tbmjax.shield import key_positions
from tbmjax.text import say


@dataclass(frozen=True)
class KeyRules:
    """The keys that may come next on one drive.

    Attributes:
        positions: Keys run from 1 to this.
        last: The last ring's key.
        shifts: The allowed steps from one key to the next, each under `positions`.
        banned: The keys that may not be used.
        seen: Whether the project gives no segment angles, so that only the log's own shifts and keys are allowed.
    """

    positions: int
    last: int
    shifts: list[int]
    banned: set[int]
    seen: bool

    @classmethod
    def of(cls, log: site.Log) -> "KeyRules":
        """The rules after the log's last ring.

        Raises:
            InputError: That ring has no key position.
        """
        positions = key_positions(log)
        ring = log.project.ring
        keys = log["key_position"]
        if np.isnan(keys[-1]):
            raise InputError(
                say(
                    "{file}, row {row}: the last ring has no key position. Enter it.",
                    file=log.name,
                    row=log.data.index[-1],
                )
            )

        def in_range(key: float) -> int:
            return int((key - 1) % positions + 1)

        banned = {in_range(key) for key in ring.banned_keys}
        if ring.segment_angles_deg:
            shifts = physics.free_key_shifts(np.radians(ring.segment_angles_deg).tolist(), positions)
        else:
            steps = np.diff(keys)
            shifts = sorted({int(step) % positions for step in steps[~np.isnan(steps)]} - {0})
            used = {in_range(key) for key in keys[~np.isnan(keys)]}
            banned |= set(range(1, positions + 1)) - used
        return cls(positions, last=in_range(keys[-1]), shifts=shifts, banned=banned, seen=not ring.segment_angles_deg)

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
