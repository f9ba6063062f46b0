"""Briefs: read and download, with the verdicts given so far."""

from functools import partial

import streamlit as st

from base.i18n import _
from core.brief.render import to_html
from core.brief.sentences import subject
from core.brief.word import to_docx
from core.query.language import Features, loaded
from db.tables import Turn
from pages.widgets.files import download
from pages.widgets.runs import choose_run, no_run
from review.report import brief, write_brief
from tuban.web.endpoint import served


def page() -> None:
    workspace, bar = served(), st.container(horizontal=True)
    with bar:
        run = choose_run()
    if run is None:
        return no_run()
    asked = [turn.selection for turn in reversed(workspace.rows(Turn, Turn.run_id == run.id))]
    asked.sort(key=lambda one: one != st.session_state.get("selection"))
    topics = {subject(selection): selection for selection in [loaded(Features, one) for one in [*asked, {}]]}
    topic = bar.selectbox(_("Subject"), topics, label_visibility="collapsed", width=220)
    with st.spinner(_("Working")):
        document = brief(workspace, run, topics[topic])
    html = to_html(document)
    with bar:
        download("Word", f"brief_{run.id}.docx", lambda path: path.write_bytes(to_docx(document)))
        download("HTML", f"brief_{run.id}.html", lambda path: path.write_bytes(html.encode()))
        download("Markdown", f"brief_{run.id}.zip", partial(write_brief, document))
    st.container(key="brief").iframe(html, height=600)
