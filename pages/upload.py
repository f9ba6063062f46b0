"""Upload: adding imagery and layers, and the catalogue of what is there."""

from functools import partial

import streamlit as st

from base.i18n import _, note, say
from core.change.words import word
from core.gis.formats import SIDE_SUFFIXES
from core.imagery.confined import confined
from core.imagery.source import is_imagery
from db.tables import Layer, Scene
from pages.widgets.files import saved
from pages.widgets.frame import confirmed_button, guarded, link
from pages.widgets.intake import document_card, layer_card, scene_card
from pages.widgets.map import catalogue_map
from review.upkeep import remove_named
from tuban.web.endpoint import served


def page() -> None:
    left, right = st.columns(2, gap="medium")
    with left, guarded():
        _add()
    with right:
        _catalogue()


def _add() -> None:
    st.subheader(_("Add imagery and layers"), anchor=False)
    batch = st.session_state.setdefault("batch", 0)  # a new key is the only way to empty an uploader
    uploads = st.file_uploader(
        _("GeoTIFF, .img, JPEG 2000, GeoJSON, GeoPackage, shapefile, DXF, KML, CSV or Excel"),
        accept_multiple_files=True,
        key=f"files-{batch}",
    )
    typed = st.text_input(_("Or the path of a large file, or a folder of sheets, on this machine"), key=f"path-{batch}")
    given = saved(uploads) or ([confined(served(), typed)] if typed else [])
    paths = [path for path in given if path.suffix.lower() not in SIDE_SUFFIXES]
    if not paths:
        if given:
            st.warning(_("These are only side files. Add the .shp or the picture that they belong to."))
        elif batch:
            st.success(_("Added to the catalogue."))
            link("analysis", _("Ask a question"))
        return
    images = [path for path in paths if is_imagery(path)]
    top = st.container(horizontal=True, vertical_alignment="center")
    button = top.container(width="content")
    as_one = len(images) > 1 and top.checkbox(_("These pictures are sheets of one date"))
    cards = [scene_card(sheets, bool(uploads)) for sheets in ([images] if as_one else [[image] for image in images])]
    cards += [
        (document_card if path.suffix.lower() in (".md", ".docx", ".pdf") else layer_card)(path)
        for path in paths
        if path not in images
    ]
    if button.button(_("Add to the catalogue"), type="primary", disabled=None in cards):
        with top, guarded(), st.spinner(_("Working")):
            for add in filter(None, cards):
                add()
            st.session_state["batch"] += 1
            st.rerun()


def _catalogue() -> None:
    workspace = served()
    scenes, layers = workspace.rows(Scene), workspace.rows(Layer)
    st.subheader(_("Catalogue"), anchor=False)
    if not scenes and not layers:
        st.info(
            _("Nothing yet. Tuban needs two dates of imagery. Districts and control lines make its answers useful.")
        )
        return
    if placed := [scene for scene in scenes if scene.georeferenced]:
        with st.container(key="catalogue"):
            catalogue_map(placed)
    rows = [
        (
            s,
            _("imagery"),
            _(
                "{date}, {size:g} m, {cloud:.0%} cloud",
                date=s.date or _("no date"),
                size=s.pixel_m,
                cloud=s.cloud_share,
            ),
        )
        for s in scenes
    ]
    entries: list[tuple[Scene | Layer, str, str]] = [
        *rows,
        *((one, word(one.role), _("Features: {count:,}.", count=one.features)) for one in layers),
    ]
    table = [
        {
            _("Name"): entry.name,
            _("Role"): role,
            _("Details"): details,
            _("Remark"): " ".join(
                map(say, [note("Synthetic sample."), *entry.notes] if entry.synthetic else entry.notes)
            ),
        }
        for entry, role, details in entries
    ]
    chosen = st.dataframe(table, hide_index=True, on_select="rerun", selection_mode="single-row", row_height=30)
    for entry in (entries[row][0] for row in chosen["selection"]["rows"] if row < len(entries)):
        removing = partial(remove_named, workspace, entry.name, "scene" if isinstance(entry, Scene) else "layer")
        question = _("Remove {name} from this workspace? This cannot be undone.", name=entry.name)
        confirmed_button(_("Remove {name}", name=entry.name), question, removing, "remove")
