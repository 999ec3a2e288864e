"""A report's words in the reader's language, from the gettext catalogues in `locale`."""

from functools import cache
from importlib.resources import files
from typing import Any, TypeAlias

from tbmjax.errors import InputError
from tbmjax.report.labels import LABELS, plain_words
from tbmjax.text import Message, cell_text

LANGUAGES = ("en", "zh")
_UNITS = {"kn": "kN", "kpa": "kPa", "mm": "mm", "m": "m", "bar": "bar"}  # as the end of a name has them
# Placeholders for what a reader must find or type letter for letter, such as a column of the log or a project's key.
_VERBATIM = {"header", "file", "keyword"}

Label: TypeAlias = str | tuple[str, str]  # text, or a name and its unit


@cache
def catalogue(language: str) -> dict[str, str]:
    """Each English template's translation. One that is empty or marked fuzzy is left out, and so stays English."""
    if language not in LANGUAGES:
        raise InputError(f"There is no language {language!r}. Choose from: {', '.join(LANGUAGES)}.")
    if language == "en":
        return {}
    from babel.messages.pofile import read_po

    with files(__package__).joinpath("locale", f"{language}.po").open("rb") as file:
        entries = read_po(file, abort_invalid=True)
    return {str(entry.id): str(entry.string) for entry in entries if entry.id and entry.string and not entry.fuzzy}


def translate(text: Any, language: str) -> Any:
    """A sentence in a `language`, with the names in it in plain words. A user's own text stays as it is.

    Raises:
        InputError: If there is no such `language`.
    """
    words = catalogue(language)
    if isinstance(text, Message):
        values = {
            placeholder: value if placeholder in _VERBATIM else name_in(value, language)
            for placeholder, value in text.values.items()
        }
        return words.get(text.template, text.template).format(**values)
    return words.get(text, text) if isinstance(text, str) else text


def title_in(name: str, language: str) -> str:
    """A result's `name`. Only one that tbmjax gave, as to a simulated drive, is translated."""
    return translate(name, language) if isinstance(name, Message) else name


def name_in(name: Any, language: str) -> Any:
    """A `name` that came as data, such as "mae" in a table, in the plain words of a `language`.

    It may be several with commas between them. Anything unknown, such as a number, stays as it is.
    """
    if isinstance(name, Message) or not isinstance(name, str):
        return translate(name, language)
    if plain := plain_words(name):
        return translate(plain, language)
    if name in LABELS:
        return _with_unit(translate(name, language))
    if ", " in name and name not in catalogue(language):
        return ", ".join(name_in(part, language) for part in name.split(", "))
    return translate(name, language)


def _with_unit(name: str) -> str:
    """Such as "smallest gap (mm)" for smallest_gap_mm."""
    stem, _, suffix = name.rpartition("_")
    if stem and suffix in _UNITS:
        name = f"{stem} ({_UNITS[suffix]})"
    return name.replace("_", " ")


def label(text: Label, language: str) -> str:
    """The `text` of a column's header, an axis or a series, in the `language`.

    A name such as gap_mm has its unit put in brackets.
    """
    if isinstance(text, tuple):
        name, unit = (label(part, language) for part in text)
        return f"{name} ({unit})" if unit else name
    if isinstance(text, Message):
        return translate(text, language)
    return _with_unit(name_in(str(text), language))


def cell(value: Any, language: str) -> str:
    """A table's cell in the `language`: a `value` in plain words, to four figures, or as "yes" or "no"."""
    if isinstance(value, bool):
        value = "yes" if value else "no"
    return cell_text(name_in(value, language))
