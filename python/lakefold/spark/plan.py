"""A plan is what a DataFrame holds: a query in the pipe syntax, whose text needs no table's schema.

`frame["name"]` must mean that frame's column even after a join. So the text says `|> MARK` where such a frame
ends, and the mark qualifies the name. Only the marks in use are written, numbered in the order of the text.

A frame's text is repeated for each use. If the frame draws random values and is used more than once, its text
ends in `|> SHARE`, so that all uses get the same values.
"""

from __future__ import annotations

import os
import re
import sys
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from types import CodeType, FrameType

from lakefold.spark.errors import AnalysisException
from lakefold.spark.expression import Expression, Reference
from lakefold.spark.literals import quote_name

_MAX_CHARACTERS = 16 << 20
_CALLED_NAME = re.compile(r"\b(\w+)`?\s*\(")
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep

# These functions give new values at each call, and are named in lower case. User-defined functions that are
# not deterministic join them.
random_functions = {"uuid", "rand", "randn", "random", "shuffle", "monotonically_increasing_id"}

# The place of a call is the code that makes it, the offset in that code, and its line.
Place = tuple[CodeType, int, int]
Parts = list[tuple[str, Place]]


class Plan:
    """Holds a query as a sequence of text, columns and other plans.

    `inputs` are the plans whose columns this one can pass on.
    """

    def __init__(self, *pieces: Piece, inputs: Sequence[Plan] = (), streams: bool = False) -> None:
        self.pieces = pieces
        self.inputs = inputs
        self.streams: bool = streams or any(isinstance(piece, Plan) and piece.streams for piece in pieces)
        self.size: int = sum(map(_size, pieces))
        self.place = _caller()
        self.alias = ""
        # If the plan's last step groups rows, these are its columns.
        self.aggregated: Sequence[Expression] = ()
        self.side_for: Plan | None = None
        if self.size > _MAX_CHARACTERS:
            raise AnalysisException(f"the SQL of this DataFrame is longer than {_MAX_CHARACTERS >> 20} MiB")

    def then(self, *step: str | Expression | Plan) -> Plan:
        pieces = [piece for part in step for piece in _pieces(part)]
        return Plan(self, "\n|> ", *(self._adopt(piece) for piece in pieces), inputs=[self])

    def named(self, alias: str, columns: Sequence[str] = ()) -> Plan:
        names = f" ({', '.join(map(quote_name, columns))})" if columns else ""
        plan = self.then(f"AS {quote_name(alias)}{names}")
        plan.alias = alias.lower()
        return plan

    def join(self, kind: str, other: Plan, condition: Expression) -> Plan:
        """Joins two plans. Each side gets a new plan, which tells a frame from the frames made from it."""
        left, right = self._as_side(), other._as_side()
        joined = Plan(left, f"\n|> {kind} JOIN (", right, ")", inputs=[left, right])
        return Plan(joined, *map(joined._adopt, condition.pieces), inputs=[left, right])

    def sort_key(self, key: Expression) -> Expression:
        """Writes a key for ORDER BY. An aggregate that the last step worked out is named by its position."""
        shapes = [_shape(column) for column in self.aggregated]
        if _shape(key) in shapes:
            key = replace(key, pieces=(str(shapes.index(_shape(key)) + 1),))
        return key.with_direction()

    def last_alias(self) -> str:
        return next((plan.alias for plan in self._lineage() if plan.alias), "")

    def has(self, origin: object) -> bool:
        return any(plan is origin for plan in self._lineage())

    def parts(self) -> Parts:
        """Returns the query's text in parts, each with the user's call that made it."""
        pieces = list(self._flattened())
        used = {piece.origin for piece, _ in pieces if isinstance(piece, Reference)}
        marked = dict.fromkeys(piece for piece, _ in pieces if isinstance(piece, Plan) and piece in used)
        marks: dict[object, str] = {plan: f"`#{number}`" for number, plan in enumerate(marked, 1)}
        uses = Counter(piece for piece, _ in pieces if isinstance(piece, Plan))
        shared = [plan for plan, count in uses.items() if count > 1 and plan._draws()]
        endings = {plan: f" |> SHARE `#{number}`" for number, plan in enumerate(shared, 1)}
        return [
            ("".join(_spelling(piece, marks, endings) for piece, _ in group), place)
            for place, group in groupby(pieces, key=lambda entry: entry[1])
        ]

    def _draws(self) -> bool:
        text = "".join(piece for piece in self.pieces if isinstance(piece, str))
        return not random_functions.isdisjoint(_CALLED_NAME.findall(text.lower()))

    def _flattened(self) -> Iterator[tuple[Piece, Place]]:
        """Yields all text and columns in order, and each plan after the last of its own pieces."""
        stack: list[tuple[Piece, Plan | None]] = [(self, None)]
        while stack:
            piece, owner = stack.pop()
            if isinstance(piece, Plan) and piece is not owner:
                stack += [(part, piece) for part in (piece, *reversed(piece.pieces))]
            elif owner:
                yield piece, owner.place

    def _lineage(self) -> Iterator[Plan]:
        """Yields this plan and those that its columns come from, the nearest first."""
        queue, seen = deque([self]), {self}
        while queue:
            plan = queue.popleft()
            yield plan
            queue += [source for source in plan.inputs if source not in seen]
            seen.update(plan.inputs)

    def _as_side(self) -> Plan:
        side = Plan(self, inputs=[self])
        side.side_for = self
        return side

    def _adopt(self, piece: Piece) -> Piece:
        if isinstance(piece, Reference) and isinstance(piece.origin, Plan):
            return replace(piece, origin=self._mark_for(piece, piece.origin))
        return piece

    def _mark_for(self, column: Reference, origin: Plan) -> Plan | None:
        """Returns the plan whose mark finds the column from here, or None if its name alone does."""
        is_qualified = len(column.parts) + column.star > 1
        aliases = (plan.alias for plan in origin._lineage())
        if origin is self or (is_qualified and column.parts[0].lower() in aliases):
            return None
        lineage = list(self._lineage())
        for plan in lineage:
            if [source.side_for for source in plan.inputs] == [origin, origin]:
                raise AnalysisException(
                    f"{column.text()} is on both sides of a join of a DataFrame with itself: "
                    "give each side an alias(), and write col('alias.name')"
                )
            if plan.side_for is origin:
                return plan
        if origin in lineage:
            return origin
        # A column may come from a frame made from this one, as in `frame.select(frame.filter(...).name)`.
        if origin.has(self) and len(origin.inputs) == 1:
            return None
        raise AnalysisException(f"{column.text()} is a column of another DataFrame")


Piece = str | Reference | Plan


def _pieces(part: str | Expression | Plan) -> Sequence[Piece]:
    return part.pieces if isinstance(part, Expression) else [part]


def _shape(value: Expression) -> list[object]:
    return [piece if isinstance(piece, str) else vars(piece) for piece in value.pieces]


def _spelling(piece: Piece, marks: dict[object, str], endings: dict[Plan, str]) -> str:
    if isinstance(piece, Plan):
        return endings.get(piece, "") + (f" |> MARK {marks[piece]}" if piece in marks else "")
    if isinstance(piece, str):
        return piece
    return f"{marks[piece.origin]}.{piece.text()}" if piece.origin else piece.text()


def _caller() -> Place:
    frame: FrameType = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_OUR_FOLDER):
        frame = frame.f_back
    return frame.f_code, frame.f_lasti, frame.f_lineno


def _size(piece: Piece) -> int:
    return piece.size if isinstance(piece, Plan) else len(piece) if isinstance(piece, str) else 1


def user_sql(text: str) -> str:
    """Adds a line break to the user's SQL if it may end in a comment, so that more text can follow."""
    return text + "\n" if "--" in text else text
