"""Writes the keyword options of `create_auto_cdc_flow` and its snapshot twin as clauses of a SQL flow."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from lakefold.spark.column import Column, expression_of

Name = str | Column
Names = Name | Sequence[Name] | None

_STORAGE_TYPES = {"1": "SCD TYPE 1", "2": "SCD TYPE 2", "bitemporal": "BITEMPORAL"}


def feed_clauses(
    keys: Names = None,
    sequence_by: Names = None,
    *,
    where: Name | None = None,
    system_sequence_by: Names = None,
    ignore_null_updates: bool | None = False,
    ignore_null_updates_column_list: Names = None,
    ignore_null_updates_except_column_list: Names = None,
    columns_to_update: Name | None = None,
    apply_as_deletes: Name | None = None,
    apply_as_truncates: Name | None = None,
    column_list: Names = None,
    except_column_list: Names = None,
    stored_as_scd_type: int | str | None = None,
    track_history_column_list: Names = None,
    track_history_except_column_list: Names = None,
    **unknown: Any,
) -> dict[str, str]:
    """Returns each clause under the name of its option. Joined by spaces, they follow `FROM source`."""
    _refuse(unknown, feed_clauses)
    nulls = (ignore_null_updates_column_list, ignore_null_updates_except_column_list)
    clauses = {
        "where": _clause("WHERE", condition(where)),
        "sequence_by": _clause("SEQUENCE BY", _sequence(sequence_by)),
        "system_sequence_by": _clause("SYSTEM SEQUENCE BY", _sequence(system_sequence_by)),
        "apply_as_deletes": _clause("APPLY AS DELETE WHEN", condition(apply_as_deletes)),
        "apply_as_truncates": _clause("APPLY AS TRUNCATE WHEN", condition(apply_as_truncates)),
        "columns_to_update": _clause("COLUMNS TO UPDATE", name_list(columns_to_update)),
        **_either_list("COLUMNS", "", column_list, except_column_list),
        **(
            _either_list("IGNORE NULL UPDATES ON", "ignore_null_updates_", *nulls)
            or {"ignore_null_updates": "IGNORE NULL UPDATES" if ignore_null_updates else ""}
        ),
    }
    shared = _target_clauses(
        keys,
        stored_as_scd_type=stored_as_scd_type,
        track_history_column_list=track_history_column_list,
        track_history_except_column_list=track_history_except_column_list,
    )
    return shared | {option: text for option, text in clauses.items() if text}


def snapshot_clauses(keys: Names = None, **options: Any) -> dict[str, str]:
    """Returns the clauses that follow `FROM SNAPSHOT (query)`, each under the name of its option."""
    if not name_list(keys):
        raise ValueError("keys must name the columns that identify a row")
    return _target_clauses(keys, **options)


def replace_clause(keys: Names, sequence_by: Names, where: Name | None = None) -> str:
    """Returns the REPLACE clause of a flow, which is empty if none of the three is given."""
    using, sequence, test = name_list(keys), _sequence(sequence_by), condition(where)
    if bool(using) != bool(sequence) or (using and test):
        raise ValueError("give replace_using together with sequence_by, or else replace_where")
    return f"REPLACE USING {using} SEQUENCE BY {sequence}" if using else test and f"REPLACE WHERE ({test})"


def _target_clauses(
    keys: Names,
    *,
    stored_as_scd_type: int | str | None = None,
    track_history_column_list: Names = None,
    track_history_except_column_list: Names = None,
    **unknown: Any,
) -> dict[str, str]:
    _refuse(unknown, _target_clauses)
    tracked = (track_history_column_list, track_history_except_column_list)
    clauses = {"keys": f"KEYS {names}"} if (names := name_list(keys)) else {}
    if stored_as_scd_type is not None:
        clauses["stored_as_scd_type"] = f"STORED AS {_storage_type(stored_as_scd_type)}"
    return clauses | _either_list("TRACK HISTORY ON", "track_history_", *tracked)


def _refuse(unknown: Iterable[str], function: Callable[..., object]) -> None:
    """Python's own error for an unknown option would name `function`, which the user has not called."""
    for name in unknown:
        near = get_close_matches(name, function.__kwdefaults__ or (), n=1)
        hint = f"; did you mean `{near[0]}`?" if near else ""
        raise TypeError(f"this flow has no option `{name}`{hint}")


def condition(value: Name | None) -> str:
    """Writes a Column, or SQL that may end in a comment, as a condition. None gives an empty text."""
    if isinstance(value, Column):
        return expression_of(value).text()
    if value and not isinstance(value, str):
        raise TypeError(f"a condition must be SQL text or a Column, not {type(value).__name__}")
    return f"({value}\n)" if value and "--" in value else value or ""


def name_list(names: Names) -> str:
    """Writes names as a list in brackets. The text is empty if there are none."""
    texts = [expression_of(name).text().removeprefix("(").removesuffix(")") for name in _listed(names)]
    return f"({', '.join(texts)})" if texts else ""


def _listed(names: Names) -> list[Name]:
    if isinstance(names, Column):
        return [names]
    if not names:
        return []
    return [names] if isinstance(names, str) else list(names)


def _clause(words: str, text: str) -> str:
    return text and f"{words} {text}"


def _sequence(values: Names) -> str:
    """Writes a sequence as SQL. A string is a column's name, unless it has brackets, commas or a cast."""
    if any(
        isinstance(value, Column) and "DESC" in expression_of(value).direction for value in _listed(values)
    ):
        raise ValueError("a sequence cannot be descending: the greatest value is the latest")
    return ", ".join(
        value if isinstance(value, str) and re.search("[(,]|::", value) else expression_of(value).text()
        for value in _listed(values)
    )


def _either_list(words: str, prefix: str, only: Names, all_but: Names) -> dict[str, str]:
    listed, excepted = name_list(only), name_list(all_but)
    if listed and excepted:
        raise ValueError(f"give {prefix}column_list or {prefix}except_column_list, not both")
    if excepted:
        return {f"{prefix}except_column_list": f"{words} * EXCEPT {excepted}"}
    return {f"{prefix}column_list": f"{words} {listed}"} if listed else {}


def _storage_type(value: int | str) -> str:
    if (words := _STORAGE_TYPES.get(str(value).lower())) is None:
        raise ValueError(f"stored_as_scd_type must be 1, 2 or 'bitemporal', not {value!r}")
    return words
