"""Dataclass fields that carry their own help text and valid range."""

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from types import NoneType
from typing import Any, Literal, Self, get_args, get_origin

from faceverify.errors import InvalidRequestError

type OptionValues = Mapping[str, Any]
"""Options by name, which may belong to several methods."""


def declare_option[T](
    default: T, description: str, *, allow_zero: bool = False, maximum: float = math.inf
) -> T:
    """Return a field that the command line offers. A number must be positive, up to `maximum`."""
    metadata = {"help": description, "allow_zero": allow_zero, "maximum": maximum}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checks each field against its annotation and its range."""

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            object.__setattr__(self, option.name, convert_option(option, value))

    @classmethod
    def select(cls, values: OptionValues) -> Self:
        """Return an instance with those of `values` that are fields of this class."""
        names = {option.name for option in fields(cls)}
        return cls(**{name: value for name, value in values.items() if name in names})

    def list_unset_names(self) -> list[str]:
        """Return the names of the options that are None, and so are left to be derived."""
        return [name for name, value in vars(self).items() if value is None]


def convert_option(option: Field[Any], value: Any) -> Any:
    """Return `value` as the built-in type of `option`, or raise `InvalidRequestError`."""
    is_optional = NoneType in get_args(option.type)
    if value is None and is_optional:
        return None
    kind = get_args(option.type)[0] if is_optional else option.type
    if get_origin(kind) is Literal:
        if isinstance(value, str) and value in get_args(kind):
            return str(value)
        expected = f"one of: {', '.join(get_args(kind))}"
    elif kind is bool:
        # NumPy's Boolean is no subclass of bool, and this module must not import NumPy.
        if type(value).__name__ == "bool" or (isinstance(value, Integral) and value in {0, 1}):
            return bool(value)
        expected = "True or False"
    else:
        allow_zero, maximum = option.metadata["allow_zero"], option.metadata["maximum"]
        if isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool):
            number = int(value) if kind is int else float(value)  # type: ignore[call-overload]
            if (number >= 0 if allow_zero else number > 0) and math.inf > number <= maximum:
                return number
        expected = "an integer" if kind is int else "a number"
        expected += " of 0 or more" if allow_zero else " greater than 0"
        expected += f" and at most {maximum}" if maximum < math.inf else ""
    raise InvalidRequestError(f"{option.name} is {value!r}, but must be {expected}.")
