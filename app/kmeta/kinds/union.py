"""A field type that takes any of several kinds and picks by `kind`, in any letter case."""

from typing import Any, get_args

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from kmeta.core.validation import branch
from kmeta.kinds.standing_in import as_document


def _branch_of(value: Any) -> str | None:
    kind = value.get("kind") if isinstance(value, dict) else getattr(value, "kind", None)
    return branch(kind.lower()) if isinstance(kind, str) else None


class ByKind:
    """Marks a union of documents, for which a live array may stand."""

    def __get_pydantic_core_schema__(self, union: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        kinds = {kind.kind_name(): kind for kind in get_args(union)}
        by_kind = core_schema.tagged_union_schema(
            {branch(name): handler.generate_schema(kind) for name, kind in kinds.items()},
            _branch_of,
            custom_error_type="unknown_kind",
            custom_error_message="should be an object whose 'kind' is one of {kinds}",
            custom_error_context={"kinds": ", ".join(kinds)},
        )
        return core_schema.no_info_before_validator_function(as_document, by_kind)
