"""A question with its unplaced words marked, and an answer as a lead, a small chart of its groups, and notes."""

import re
from collections.abc import Sequence
from html import escape

import streamlit as st

from core.query.language import Query, loaded
from core.query.measures import headline
from core.query.running import reply_fields
from db.tables import Reply, Turn
from tuban.web.endpoint import served


def question_text(question: str, unplaced: Sequence[str]) -> None:
    parts = re.split(f"({'|'.join(map(re.escape, unplaced))})", question) if unplaced else [question]
    marked = (f"<mark>{escape(part)}</mark>" if place % 2 else escape(part) for place, part in enumerate(parts))
    st.html(f'<div class="asked">{"".join(marked)}</div>')


def answer_text(turn: Turn, lines: Sequence[str]) -> None:
    """Show the lines of an answer. Those with a tab are its groups, and those that start with a dot its notes."""
    rows = [line.rpartition("\t")[::2] for line in lines if "\t" in line and turn.reply_id]
    parts = []
    for place, line in enumerate(lines):
        if rows and "\t" in line:
            parts += [] if "\t" in lines[place - 1] else [_chart(turn, rows)]
        else:
            kind = "note" if line.startswith("· ") else "lead" if place == 0 and turn.reply_id else ""
            parts.append(f'<p class="{kind}">{escape(line)}</p>')
    st.html(f'<div class="answer">{"".join(parts)}</div>')


def _chart(turn: Turn, rows: Sequence[Sequence[str]]) -> str:
    reply = served().get(Reply, turn.reply_id or 0)
    figures = reply_fields(served(), reply).get(headline(loaded(Query, reply.query)))
    sizes = [0.0] * len(rows) if figures is None else figures.astype(float).fillna(0).abs().tolist()
    longest = max(sizes, default=0) or 1
    cells = (
        f'<tr><td>{escape(name)}</td><td><div class="bar" style="width:{size / longest:.0%}"></div></td><td>{escape(figure)}</td></tr>'
        for (name, figure), size in zip(rows, sizes, strict=False)
    )
    return f"<table>{''.join(cells)}</table>"
