"""City check-up: the indicators of each district, with their formulas and maps."""

import datetime as dt
from functools import partial

import pandas as pd
import streamlit as st

from base.i18n import _, language
from core.brief.render import escaped
from core.checkup.files import (
    cell_text,
    change_text,
    data_text,
    heading,
    indicator_map,
    legend,
    remarks,
    write_checkup,
)
from core.checkup.holdings import years_offered
from core.checkup.table import Checkup, check_up
from core.gis.districts import districts
from pages.widgets.files import download
from pages.widgets.frame import empty_state, table_height
from pages.widgets.progress import progress_bar
from tuban.web.endpoint import served


def page() -> None:
    workspace = served()
    if not (names := [area.name for area in districts(workspace)]):
        return empty_state(
            _("There is no district yet"),
            _("Add districts, and layers such as schools, clinics, parks, roads and population."),
            "upload",
            _("Add imagery and layers"),
        )
    with (bar := st.container(horizontal=True, vertical_alignment="center")):
        look = {"label_visibility": "collapsed", "width": 250, "select_all": False}
        chosen = st.multiselect(_("Districts"), names, placeholder=_("Every district"), **look)  # type: ignore[call-overload]
        years = st.multiselect(  # type: ignore[call-overload]
            _("Years"), years_offered(workspace), max_selections=2, placeholder=_("Newest data, or two years"), **look
        )
        making = st.button(_("Make the check-up"), type="primary")
    made = st.session_state.get("checkup")
    if making or (made and made[0] != language.get()):
        with progress_bar() as progress:
            st.session_state["checkup"] = language.get(), check_up(workspace, chosen, years, progress)
    if "checkup" not in st.session_state:
        st.info(_("One table of indicators by district. To compare two years, put the year in each layer's name."))
        return None
    checkup = st.session_state["checkup"][1]
    with bar:
        title = f"{_('City check-up')} {dt.date.today()}"
        download("Excel", "checkup.xlsx", partial(write_checkup, workspace, checkup), title=title)
        download("Word", "checkup.docx", partial(write_checkup, workspace, checkup), title=title)
    return _show(checkup)


def _show(checkup: Checkup) -> None:
    left, right = st.columns([3, 2], gap="medium")

    def text(columns: list, place: int) -> str:  # type: ignore[type-arg]
        cells = [column.cells[place] for column in columns]
        change = change_text(*cells) if cells[1:] else "–"
        return cell_text(cells[-1]) + (f" ({change})" if change != "–" else "")

    order = [len(checkup.areas) - 1, *range(len(checkup.areas) - 1)]
    table = pd.DataFrame(
        [[text(columns, place) for place in order] for columns in checkup.columns.values()],
        pd.Index(map(heading, checkup.columns), name=_("Indicator")),
        pd.Index(checkup.areas[place].name + " " * place for place in order),  # two districts may share a name
    )
    with left:
        height = table_height(len(table), 520)
        picked = st.dataframe(table, on_select="rerun", selection_mode="single-row", row_height=30, height=height)
        since = [_("In brackets: the difference since {year}.", year=checkup.years[0])] if checkup.years[1:] else []
        st.caption(escaped(" ".join([_("Choose a row for its formula and map."), *since, legend()])))
    measured = [row for row, columns in enumerate(checkup.columns.values()) if columns[-1].data]
    indicator = list(checkup.columns)[next(iter(picked["selection"]["rows"] or measured), 0)]
    with right:
        st.markdown(f"**{escaped(heading(indicator))}**")
        if picture := indicator_map(served(), checkup, indicator):
            st.image(picture, width="stretch")
        data = _("{measure}: {figure}", measure=_("Data"), figure=data_text(checkup, indicator))
        st.caption("  \n".join(map(escaped, [_(indicator.formula), data, *remarks(checkup, indicator)])))
