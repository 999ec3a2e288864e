"""A shield's sheet. Its first screen says where the shield is, what to set, and what that should bring."""

import pandas as pd

from tbmjax.clearance import worst_of
from tbmjax.posture import PostureAdvice
from tbmjax.report.labels import plain_words
from tbmjax.report.sheet import paths, tiles
from tbmjax.report.sheet.outlook import Outlook, outlooks_of
from tbmjax.report.sheet.pieces import Content, Grid, Panel
from tbmjax.report.sheet.section import Section
from tbmjax.sheet import RingSheet, ShieldAdvice
from tbmjax.shield import OUTLOOK_RINGS, Standing, dialled
from tbmjax.shield.wording import doubted_signals, offset, ring_words
from tbmjax.text import say


def content(sheet: RingSheet, standing: Standing) -> Content:
    """The pieces of a `sheet` that has a `standing`."""
    outlooks = outlooks_of(sheet, standing)
    doubted = doubted_signals(sheet.warnings)
    found = Content()
    if len(standing.deviations):
        expected = next(iter(outlooks.values()), None)
        for end in ("head", "tail"):
            tile = tiles.deviation_tile(end, standing, expected)
            is_unread = standing.deviations.filter(like=end).iloc[-1].isna().any()
            found.tiles.append(tiles.in_doubt(tile) if end in doubted or is_unread else tile)
        found.below.extend(paths.path_panel(axis, standing, outlooks, sheet.next_ring is not None) for axis in (0, 1))
    if sheet.gaps:
        tile = tiles.gap_tile(standing, sheet.gaps)
        found.tiles.append(tiles.in_doubt(tile) if "gap" in doubted else tile)
    if sheet.advice or sheet.gaps:
        found.first.append(_section_panel(sheet, standing))
    found.first.append(_outlook_panel(sheet, outlooks))
    if len(standing.track_record):
        found.below.append(paths.record_panel(standing.track_record))
    if sheet.advice:
        found.below.append(paths.trade_off_panel(sheet.advice))
    return found


def _section_panel(sheet: RingSheet, standing: Standing) -> Panel:
    gaps = sheet.gaps
    section = Section(None)
    if gaps is not None:
        worst = worst_of(gaps.smallest)
        section = Section(gaps.outline.set_index("degrees")[str(worst["horizon"])])
        section.tightest(worst["degrees"], worst["gap_mm"], tiles.state_ahead(gaps))
        if gaps.assumed_keys and standing.key_positions:
            key = gaps.assumed_keys[0]
            section.key(360 * key / standing.key_positions, key)
    if sheet.advice is None:
        return Panel("section", say("The tightest gap ahead"), section.with_sides())
    pressures = dialled(sheet.advice.current, sheet.advice.settings, standing.one_bar)
    for name, group in pressures.iterrows():
        if name in standing.jack_degrees:
            setting = f"{group.current:g} → {group.advised:g}" if group.change else f"{group.current:g}"
            group_name = str(name).removeprefix("jack_pressure_")
            section.jack(standing.jack_degrees[str(name)], group_name, setting, group.change)
    return Panel("section", _action(sheet.advice, pressures), section.with_sides(), _other_settings(sheet.advice))


def _action(advice: ShieldAdvice, pressures: pd.DataFrame) -> str:
    if pressures.empty:
        return say("Set the key")
    unit = advice.units[pressures.index[0]]
    if advice.keeps_pressures:
        return say("Keep the pressures ({unit})", unit=unit)
    change = pressures.change.abs().max()
    return say("Change the pressures by up to {change:g} {unit}", change=change, unit=unit)


def _other_settings(advice: ShieldAdvice) -> str:
    """The joint and the copy cutter, on a machine that has them."""
    text = ""
    for name, value in advice.settings.items():
        if name.startswith(("articulation", "copy_cutter")):
            figures = {"name": plain_words(name), "value": value + 0.0, "unit": advice.units[name]}
            text = say("{text} Set {name}: {value:.3g} {unit}.", text=text, **figures)
    return text


def _outlook_panel(sheet: RingSheet, outlooks: dict[str, Outlook]) -> Panel:
    titles = {"advised": say("With this advice"), "held": say("With no change"), "crew": say("As the crew steers")}
    rows = []
    if outlooks:
        for end, title in (("head", say("Head")), ("tail", say("Tail"))):
            for axis, name in enumerate((f"{end}_horizontal", f"{end}_vertical")):
                cells = [
                    say("{offset} ± {width:.0f}", offset=offset(axis, mean[name].iloc[-1]), width=width[name].iloc[-1])
                    for mean, width, *_ in outlooks.values()
                ]
                rows.append(["" if axis else title, *cells])
    if isinstance(sheet.advice, PostureAdvice):
        title = say("{count} rings", count=outlooks["held"].rings)
        rows.append([title, *(say("path {size:.0f} mm off", size=outlook.rms) for outlook in outlooks.values())])
    if sheet.gaps:
        worst = worst_of(sheet.gaps.smallest)
        gap = say(
            "{gap_mm:.0f} mm ({lower_mm:.0f} to {upper_mm:.0f}) at {ring}, {degrees:.0f}°; {chance_under_limit:.0%} "
            "chance under the limit",
            ring=ring_words(sheet.next_ring, worst["horizon"]),
            **worst,
        )
        rows.append([say("Gap"), gap])
    head = ["", *(titles[plan] for plan in outlooks)] if outlooks else ["", say("The tightest of three rings")]
    title = say("Ahead, with 90% ranges")
    if outlooks and sheet.next_ring is None:
        title = say("In {count} rings, with 90% ranges", count=OUTLOOK_RINGS)
    elif outlooks:
        ring = ring_words(sheet.next_ring, OUTLOOK_RINGS)
        title = say("In {count} rings, at {ring}, with 90% ranges", count=OUTLOOK_RINGS, ring=ring)
    return Panel("outlook", title, Grid(head, rows))
