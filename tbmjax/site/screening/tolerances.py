"""Every tuned number of the screening."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tolerances:
    """How far a reading may go before it is not believed.

    Attributes:
        standstill: The speed [m/s] below which the machine stands: half the last digit of a display in mm/min.
        history: How many earlier readings a comparison needs.
        established: How many earlier readings establish a unit. A drive's first rings run at a fraction of its loads.
        memory: How many earlier readings give a channel's usual value, with a row for each ring or pipe.
        stream_memory: The same in a stream: about a ring at 5 s.
        confirmation: How many readings in a row establish a new position or level.
        stream_confirmation: The same for a level in a stream. It outlasts the creep at the start of a ring.
        scale: The factor that no load changes by at once. A slipped decimal point, bar for MPa and tonnes for kN are
            all near 10.
        guidance_scale: The same for the deviations, which pass through zero. Metres for millimetres is 1,000.
        frozen_chance: A run of repeats is frozen once the channel's earlier repeats make it less likely than this.
            Real repeats come in bursts, so it lies far below one over the length of a log.
        coarse_share: A channel that repeats more often than this is a set point or coarsely rounded, and never frozen.
        held_rings: The rings through which all deviations together may stand still.
        imbalance: The share by which thrust and pressures, or speed and penetration, may part in one step. On real
            ring means 98% of the steps are within it.
        slight_share: A change of one group by less than this share of all is lost in their noise, and does no harm.
        idle_pressure: Below this [kPa] a group carries nothing, and its gauge shows the return line or noise.
        culprit: The least factor by which a reading has changed, if an imbalance is to be blamed on it.
        guidance_leap: The step [m] of a deviation that no shield makes in a ring. Real steps reach 0.06.
        guidance_drift: What each ring without a reading adds to that [m].
        lone_step: The least step [m] of head or tail that the other end must follow.
        lone_factor: The same as a multiple of that end's median step.
        travel_leap: The least step [m] along the drive that is a leap.
        travel_factor: The same as a multiple of the median step.
        travel_back: The step back [m] that is a leap: more than a pipe's length.
        daily_advance: What each day between two rows adds to a leap [m]: a fast machine's day.
        widest_ring: What each skipped ring adds to it [m].
        ring_leap: A ring number that rises by more than this at once must be borne out by the chainage or the time.
        narrowest_ring: The least chainage [m] that a ring takes.
        quickest_ring: The least time [s].
        stroke_spread: How far [m] a stroke may be from the others' while all push on one ring.
        stuck_rings: After this many usual rings of advance under one number, the counter is stuck.
        stroke_reset: The least [m] by which the jacks go back for a new ring.
        unexplained: A reading is blamed for an imbalance if its earlier value would leave less than this share of it.
        unloaded: Jacks may be unloaded in this many readings in a row.
        idle_face_pressure: Below this [kPa] a face pressure is noise around zero.
        followed_share: Of one end's step that the other end must make too.
        widest_gap: As a multiple of the median gap. A round ring that touches the tail leaves 2.
        relief_factor: A jacking force of this many times the highest before may be held by the relief valve.
        creep: The chainage [m] that a survey's noise or correction does not explain.
        standing_drift: The change of a deviation [m] that the guidance's noise does not explain.
        push_rows: While a ring is built, the groups go out in turn: never all together for so many rows.
        push_stroke: The stroke [m] over those rows that a sensor's noise does not explain.
        stream_step: In a stream, the median step between rows is less than this [m]: no ring or pipe is so short.
        stream_seconds: The same in time [s].
    """

    standstill: float = 0.5e-3 / 60
    history: int = 8
    established: int = 20
    memory: int = 15
    stream_memory: int = 600
    confirmation: int = 3
    stream_confirmation: int = 200
    scale: float = 6.0
    guidance_scale: float = 50.0
    frozen_chance: float = 1e-9
    coarse_share: float = 0.3
    held_rings: int = 3
    imbalance: float = 0.1
    slight_share: float = 0.03
    idle_pressure: float = 500.0
    culprit: float = 1.5
    guidance_leap: float = 0.1
    guidance_drift: float = 0.01
    lone_step: float = 0.02
    lone_factor: float = 8.0
    travel_leap: float = 10.0
    travel_factor: float = 8.0
    travel_back: float = 5.0
    daily_advance: float = 50.0
    widest_ring: float = 2.5
    ring_leap: int = 20
    narrowest_ring: float = 0.3
    quickest_ring: float = 600.0
    stroke_spread: float = 0.4
    stuck_rings: float = 1.5
    stroke_reset: float = 0.4
    unexplained: float = 2 / 3
    unloaded: int = 5
    idle_face_pressure: float = 30.0
    followed_share: float = 0.25
    widest_gap: float = 3.5
    relief_factor: float = 1.2
    creep: float = 0.3
    standing_drift: float = 0.005
    push_rows: int = 5
    push_stroke: float = 0.005
    stream_step: float = 0.2
    stream_seconds: float = 300.0
