"""A query's result as a table and as files."""

from functools import partial

import streamlit as st

from base.i18n import _
from core.query.labels import CODED_FIELDS, code_text, field_text, is_area
from core.query.language import Computed, Query, counts_whole, loaded
from core.query.replies import write_reply
from core.query.restate import features_text, measure_text
from core.query.running import reply_fields
from db.tables import Reply
from pages.widgets.files import download
from tuban.web.endpoint import served

MOST_ROWS = 5000


def reply_table(reply: Reply) -> None:
    rows = reply_fields(served(), reply)
    shown = rows.head(MOST_ROWS)
    if (query := loaded(Query, reply.query)).group_by:
        in_m2 = is_area(query.measure.value) or query.measure.value == Computed("area")
        figure = measure_text(query.measure) + " (m²)" * (in_m2 and query.measure.statistic not in ("share", "density"))
        shown = shown.rename(columns={"group": _("Name"), "count": _("Count"), query.measure.statistic: figure})
    elif counts_whole(query.select.layers):
        coded = {name: shown[name].map(partial(_called, name)) for name in CODED_FIELDS if name in shown}
        shown = shown.assign(**coded).rename(columns=lambda name: f"{field_text(name)}{' (m²)' * is_area(name)}")
    st.dataframe(shown.loc[:, ~shown.columns.duplicated()], hide_index=True, height=220, row_height=28, placeholder="")
    if len(rows) > MOST_ROWS:
        st.caption(
            _(
                "These are the first {shown} of {count:,}. The exported file has them all.",
                shown=MOST_ROWS,
                count=len(rows),
            )
        )


def _called(field: str, code: object) -> object:
    return code_text(field, code) or code


def reply_download(reply: Reply) -> None:
    subject = reply.sentence or features_text(loaded(Query, reply.query).select)
    write = partial(write_reply, served(), reply)
    download(_("Result, query and log"), f"result_{reply.id}.zip", write, title=f"{_('Query result')} {subject}")
