"""Shows results as tables in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

MOST_ROWS = 50
_MOST_CHARACTERS = 200


def html_table(heads: Sequence[str], rows: Iterable[Sequence[object]], caption: str) -> str:
    """Returns a table in which every value is escaped, and a long one cut short."""
    head = "".join(f"<th>{escape(name)}</th>" for name in heads)
    body = "".join(f"<tr>{''.join(f'<td>{_cell(value)}</td>' for value in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table><p>{escape(caption)}</p>"


def _cell(value: object) -> str:
    if value is None:
        return "<i>NULL</i>"
    text = str(value)
    return escape(text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…")
