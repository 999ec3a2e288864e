"""Reading a TOML file into checked records, with one message for the first fault."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tbmjax.errors import InputError


def nearest(name: str, known: Any) -> str:
    """A sentence that offers the one of the `known` names that is most like `name`, or else lists them."""
    close = difflib.get_close_matches(name, list(known), 1, 0.4)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(list(known)[:30])}."


class Section(BaseModel):
    """A table of a TOML file. It refuses a key that it does not know, and names the nearest one that it does."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"there is no key {key!r}. {nearest(key, cls.model_fields)}")
        return given


SectionType = TypeVar("SectionType", bound=Section)


def read_toml(path: Path) -> dict[str, Any]:
    """The content of the TOML file at `path`.

    Raises:
        InputError: It cannot be opened, or is not TOML in UTF-8.
    """
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}). Check the path.") from None
    except RecursionError:
        raise InputError(f"{path.name} nests its tables or lists too deeply. Correct it there.") from None
    except ValueError as error:
        raise InputError(f"{path.name} is not TOML in UTF-8: {error}. Correct it there.") from None


def validated(kind: type[SectionType], given: dict[str, Any], name: str) -> SectionType:
    """Check the values of a table, and give them as a record.

    Args:
        kind: The record's class.
        given: The table, as `read_toml` gives it.
        name: What a message calls the file.

    Raises:
        InputError: With the first key that is wrong, and why.
    """
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        place = f"{name}, {key}" if key else name
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] not in {"value_error", "missing"}:
            cause += f", not {fault['input']!r}"
        raise InputError(f"{place}: {cause}{'' if cause[-1] in '.?' else '.'}") from None
