"""The base of every Pydantic model in kmeta, and the field types that they share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import MAX_AXES, MAX_TEXT_CHARS
from kmeta.core.validation import refusal_from

T = TypeVar("T")


def _lowered(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _is_none(value: object) -> bool:
    return value is None


def plain_hex(digits: str) -> str:
    try:
        return bytes.fromhex(digits).hex()
    except ValueError:
        raise malformed("bytes are written as pairs of hexadecimal digits") from None


def at_most(count: int, *, at_least: int | None = None) -> Any:
    """Bound a list. It stops at its first bad item, as a million errors would take a minute."""
    return Field(min_length=at_least, max_length=count, fail_fast=True)


def added(default: object, description: str | None = None) -> Any:
    """A field that earlier releases lack, so it is left out of the output at its default."""
    return Field(default=default, description=description, exclude_if=lambda one: one == default)


AnyCase = Annotated[T, BeforeValidator(_lowered)]
# A field that is left out of the output while it has no value.
Maybe = Annotated[T | None, Field(exclude_if=_is_none)]
PerAxis = Annotated[list[T], at_most(MAX_AXES)]
Flag = Annotated[bool, Field(strict=True)]
Text = Annotated[str, Field(strict=True, max_length=MAX_TEXT_CHARS)]


def refuse_sets(fields: Mapping[str, object]) -> None:
    """Pydantic would take a set for a list, in an order that nobody chose."""
    for name, value in fields.items():
        if type(value) in (set, frozenset):
            raise malformed(f"{name} is a set, which has no order; give a list", f"/{name}")


class Model(BaseModel):
    """Frozen, closed to unknown keys, and refusing with `KmetaError`.

    Checks across fields go in `model_post_init`, which unlike a model validator does not run
    again each time a finished model is put into another.
    """

    # Deferred building keeps the command line from paying for models that it does not use.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    if not TYPE_CHECKING:

        def __init__(self, /, **fields: Any) -> None:
            refuse_sets(fields)
            try:
                self.__pydantic_validator__.validate_python(fields, self_instance=self)
            except ValidationError as error:
                raise refusal_from(error, type(self)) from None

        # Without this mark, Pydantic would build nested models through Python's `__init__`.
        __init__.__pydantic_base_init__ = True

    @classmethod
    def from_data(cls, data: object) -> Self:
        """Build the model from dicts and lists, as JSON or MessagePack gives them."""
        try:
            model: Self = cls.__pydantic_validator__.validate_python(data)
        except ValidationError as error:
            raise refusal_from(error, cls) from None
        return model

    @classmethod
    def _from_computed(cls, fields: Mapping[str, object]) -> Self:
        """Build the model from kmeta's own results, which only a field's width can refuse."""
        try:
            return cls.from_data(fields)
        except KmetaError as refusal:
            raise KmetaError(
                "not_representable",
                f"{cls.__name__} cannot hold the result at {refusal.path}: {refusal.detail}",
            ) from None

    def _replaced(self, **changes: object) -> Self:
        return self._from_computed({**self.__dict__, **changes})

    def _normalise(self, **values: object) -> None:
        """Set fields of a frozen model, while it is being built."""
        self.__dict__.update(values)


class Result(Model):
    """What an operation answers."""

    model_config = ConfigDict(extra="ignore")
