"""Upload: adding imagery and layers, and the catalogue of what is there."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st
from sqlmodel import col

from base.errors import Refused
from base.i18n import _, language, listed, note, say
from core.brief.render import escaped
from core.cases.ledger import ledger
from core.cases.story import faults
from core.imagery.confined import confined
from core.patches.words import word
from core.photos.stamps import PHOTO_SUFFIXES
from core.profile.sources import kind_of
from db import jobs
from db.tables import Document, Layer, Scene
from db.workspace import digest
from pages.widgets.confirming import remove_button
from pages.widgets.files import choose_encoding, saved
from pages.widgets.frame import link
from pages.widgets.guard import guarded
from pages.widgets.intake import Adding, document_card, layer_card, photos_card, scene_card
from pages.widgets.map import catalogue_map
from pages.widgets.messages import notices, worded
from review.cases.recheck import due_for_recheck
from review.intake import sort_files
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
        _("GeoTIFF, .img, JPEG 2000, GeoJSON, GeoPackage, shapefile, DXF, KML, CSV, Excel, street photos or documents"),
        accept_multiple_files=True,
        key=f"files-{batch}",
    )
    typed = st.text_input(_("Or the path of a large file, or a folder of sheets, on this machine"), key=f"path-{batch}")
    given = saved(uploads) or ([confined(served(), typed)] if typed else [])
    if st.session_state.get("taken-of") != (batch, given):
        st.session_state["taken-of"], st.session_state["taken"] = (batch, given), set()
        if given:
            st.session_state["added"] = []
    if st.session_state.get("added"):
        _added(st.session_state["added"])
    if not given:
        return
    top = st.container(horizontal=True, vertical_alignment="center")
    button, texts = top.container(width="content"), any(path.suffix.lower() in (".txt", ".md") for path in given)
    with top:
        encoding = choose_encoding("text-encoding") if texts else None
    files = sort_files(given, None, encoding)
    if files.photos or any(path.is_dir() or path.suffix.lower() in PHOTO_SUFFIXES for path in given):
        files = sort_files(given, None, encoding, top.checkbox(_("These are street photos"), bool(files.photos)))
    as_one = len(files.scenes) > 1 and top.checkbox(_("These pictures are sheets of one date"))
    scenes = [[file for scene in files.scenes for file in scene]] if as_one else files.scenes
    cards: dict[Path, Callable[[], Adding | None]] = {
        **{sheets[0]: partial(scene_card, sheets, bool(uploads)) for sheets in scenes},
        **{path: partial(layer_card, path, encoding) for path in files.layers},
        **{path: partial(document_card, path, encoding) for path in files.documents},
        **{path: partial(photos_card, files.photos) for path in files.photos[:1]},
    }
    waiting = {path: card() for path, card in cards.items() if path not in st.session_state["taken"]}
    ready = {path: add for path, add in waiting.items() if add}
    if not cards:
        st.warning(_("None of these files is imagery, a layer, a photo or a document."))
    elif ready and len(ready) < len(waiting):
        top.caption(_("Files that still ask something: {count}. They stay here.", count=len(waiting) - len(ready)))
    if button.button(_("Add to the catalogue"), type="primary", disabled=not ready):
        with top, st.spinner(_("Working")):
            _take(ready)
        if set(cards) <= st.session_state["taken"]:
            st.session_state["batch"] += 1
        st.rerun()


def _take(ready: dict[Path, Adding]) -> None:
    """Add each file by itself, so that one that is refused holds up no other."""
    taken, added, failures, imagery = st.session_state["taken"], st.session_state["added"], notices(), False
    for path, add in ready.items():
        try:
            added.append(add())
        except Refused as refusal:
            failures.append((str(refusal), True))
        else:
            taken.add(path)
            imagery |= isinstance(added[-1], Scene)
    if imagery and due_for_recheck(served()):
        jobs.submit(served(), "recheck", language=language.get())


def _added(entries: list[Scene | Layer | Document]) -> None:
    """Say what was just added, what was wrong in its layers, and where to go next."""
    st.success(escaped(_("Added: {known}.", known=listed(entry.name for entry in entries))))
    ids = [entry.id for entry in entries if isinstance(entry, Layer)]
    layers = served().rows(Layer, col(Layer.id).in_(ids))
    of_cases = [layer for layer in layers if layer.role in ("issued", "land-survey", "approval")]
    noted = [layer for layer in layers if layer in of_cases or kind_of(layer) == "signs"]
    lines = [f"{layer.name}: {say(remark)}" for layer in noted for remark in layer.notes]
    if lines := lines + (faults(ledger(served()), 5) if of_cases else []):
        st.warning("  \n".join(map(worded, lines)))
    with st.container(horizontal=True):
        link("analysis", _("Ask a question"))
        if of_cases:
            link("ledger", _("Open the ledger"))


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
        *((layer, word(layer.role), _("Features: {count:,}.", count=layer.features)) for layer in layers),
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
    key = f"catalogue-{digest([entry.name for entry, *_rest in entries])}"  # a tick must not pass to the next row
    chosen = st.dataframe(
        table, hide_index=True, on_select="rerun", selection_mode="single-row", row_height=30, key=key
    )
    for entry in (entries[row][0] for row in chosen["selection"]["rows"] if row < len(entries)):
        removing = partial(remove_named, workspace, entry.name, "scene" if isinstance(entry, Scene) else "layer")
        remove_button(_("Remove {name}", name=entry.name), entry.name, removing, "remove")
