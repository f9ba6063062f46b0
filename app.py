"""The dashboard: `streamlit run app.py`, or `tuban`."""

import streamlit as st

from base.i18n import _
from pages import analysis, briefs, export, field, layers, models, queries, review, upload
from pages.widgets.frame import frame
from tuban.web.routes import ROUTES, lifespan


def main() -> None:
    with frame():
        pages = {
            "upload": st.Page(upload.page, title=_("Upload"), icon=":material/upload:", url_path="upload"),
            "analysis": st.Page(analysis.page, title=_("Analysis"), icon=":material/forum:", default=True),
            "queries": st.Page(queries.page, title=_("Queries"), icon=":material/filter_alt:", url_path="queries"),
            "layers": st.Page(layers.page, title=_("Layers"), icon=":material/layers:", url_path="layers"),
            "review": st.Page(review.page, title=_("Review"), icon=":material/fact_check:", url_path="review"),
            "field": st.Page(field.page, title=_("Field check"), icon=":material/explore:", url_path="field"),
            "briefs": st.Page(briefs.page, title=_("Briefs"), icon=":material/description:", url_path="briefs"),
            "export": st.Page(export.page, title=_("Export"), icon=":material/download:", url_path="export"),
            "models": st.Page(models.page, title=_("Models"), icon=":material/model_training:", url_path="models"),
        }
        st.session_state["pages"] = pages
        st.navigation(list(pages.values()), position="top").run()


app = st.App(main, routes=ROUTES, lifespan=lifespan)
