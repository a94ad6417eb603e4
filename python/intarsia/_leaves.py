"""Changing the plain types inside a nested Arrow type."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa


def with_leaves(kind: Any, change: Callable[[Any], Any]) -> Any:
    def changed(field: Any) -> Any:
        return field.with_type(with_leaves(field.type, change))

    if pa.types.is_struct(kind):
        return pa.struct([changed(child) for child in kind])
    if pa.types.is_map(kind):
        return pa.map_(changed(kind.key_field), changed(kind.item_field), kind.keys_sorted)
    if pa.types.is_list(kind):
        return pa.list_(changed(kind.value_field))
    if pa.types.is_large_list(kind):
        return pa.large_list(changed(kind.value_field))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(changed(kind.value_field), kind.list_size)
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, with_leaves(kind.value_type, change), kind.ordered)
    return change(kind)
