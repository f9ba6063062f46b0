"""A query's result as a table and as files."""

from functools import partial

import pandas as pd
import streamlit as st

from base.i18n import _
from core.query.replies import write_reply
from core.query.running import reply_rows
from db.tables import Reply
from pages.widgets.files import download
from tuban.web.endpoint import served

MOST_ROWS = 5000


def reply_table(reply: Reply) -> None:
    rows = pd.DataFrame(reply_rows(served(), reply).drop(columns="geometry"))
    st.dataframe(rows.head(MOST_ROWS), hide_index=True, height=220, row_height=28, placeholder="")
    if len(rows) > MOST_ROWS:
        st.caption(
            _(
                "These are the first {shown} of {count:,}. The exported file has them all.",
                shown=MOST_ROWS,
                count=len(rows),
            )
        )


def reply_download(reply: Reply) -> None:
    download(_("Result, query and log"), f"result_{reply.id}.zip", partial(write_reply, served(), reply))
