"""Sentences that a report may show in another language."""

from typing import Any


class Message(str):
    """English text that remembers its template and values, so that it can be said again from a translation."""

    template: str
    values: dict[str, Any]


def say(template: str, /, **values: Any) -> str:
    """Mark a sentence for translation, and give it in English.

    Args:
        template: A literal for `str.format`, by which `make translations` finds the sentence.
        values: What its placeholders stand for.
    """
    message = Message(template.format(**values))
    message.template = template
    message.values = values
    return message


def listed(phrases: list[str]) -> str:
    """One or more `phrases` with commas between them, each of which can still be translated."""
    return phrases[0] if len(phrases) == 1 else say("{first}, {rest}", first=phrases[0], rest=listed(phrases[1:]))


def cell_text(value: Any) -> str:
    """A `value` as a table's cell: numbers to four figures, and nothing for a missing value."""
    if isinstance(value, list):
        return ", ".join(map(cell_text, value))
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return str(value)
