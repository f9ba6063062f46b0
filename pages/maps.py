"""Maps: the chat beside the map, with its versions and plain controls."""

from functools import partial
from pathlib import Path

import streamlit as st

from base.i18n import _
from core.brief.render import escaped
from core.carto import versions
from core.carto.difference import difference
from core.carto.edits import revise
from core.carto.files import picture, write_atlas
from core.carto.state import MapState
from db.tables import Layer, Map, MapVersion, Scene, Turn
from pages.widgets.chat import choose_chat, conversation
from pages.widgets.files import download
from pages.widgets.frame import act_button, empty_state
from pages.widgets.guard import guarded
from pages.widgets.map_controls import layer_controls, page_controls, road_controls
from pages.widgets.map_picture import map_picture
from tuban.web.endpoint import served

STRIP = 12


def page() -> None:
    workspace = served()
    if not (workspace.count(Layer) or workspace.count(Scene)):
        return empty_state(
            _("There is no layer yet"),
            _("Add a layer, then say what map you want."),
            "upload",
            _("Add imagery and layers"),
        )
    left, right = st.columns([4, 9])
    with left:
        chat = choose_chat("map_chat", lambda turn: bool(turn.map_version_id))
        turns = workspace.rows(Turn, Turn.chat_id == chat.id) if chat else []
        conversation(chat, turns, ["maps"], _("Say what to draw, or what to change"), key="map_chat")
    drawn = [turn.map_version_id for turn in turns if turn.map_version_id]
    with right, guarded():
        if not drawn:
            st.info(_("The map appears here. Correct it in a few words; every version is kept."))
            return None
        version = versions.current(workspace, workspace.get(MapVersion, drawn[-1]).map_id)
        _toolbar(version)
        _strip(version)
        map_picture(version)
    return None


def _toolbar(version: MapVersion) -> None:
    workspace, state, id = served(), versions.state_of(version), version.map_id
    with st.container(horizontal=True):
        for step, label, possible in (
            ("undo", _("Undo"), version.parent),
            ("redo", _("Redo"), workspace.get(Map, id).undone),
        ):
            act_button(
                label, partial(versions.go_to, workspace, id, step), icon=f":material/{step}:", disabled=not possible
            )
        for label, controls in ((_("Layers"), layer_controls), (_("Page"), page_controls), (_("Roads"), road_controls)):
            with st.popover(label, key=f"{controls.__name__}-{version.id}"), st.container(width=520), guarded():
                if edits := controls(state):
                    with st.spinner(_("Working")):
                        revise(workspace, id, edits)
                    st.rerun()
        st.space("stretch")
        _downloads(state, f"{state.title[:60] or _('Maps')} v{version.number}")


def _downloads(state: MapState, title: str) -> None:
    def write(path: Path) -> None:
        path.write_bytes(picture(served(), state, path.suffix[1:]))

    for kind in ("png", "pdf", "svg"):
        download(kind.upper(), f"map.{kind}", write, title=title)
    if state.atlas:
        download(_("Atlas"), "atlas.pdf", partial(write_atlas, served(), state), title=f"{title} {_('Atlas')}")


def _strip(shown: MapVersion) -> None:
    """A version that does not follow the one before it says which it branched from."""
    known = {made.number: made for made in versions.versions(served(), shown.map_id)}

    def changes(made: MapVersion) -> str:
        return escaped(
            "; ".join(
                difference(versions.state_of(known[made.parent]) if made.parent else None, versions.state_of(made))
            )
        )

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="strip"):
        for version in list(known.values())[max(min(shown.number - STRIP // 2, len(known) - STRIP), 0) :][:STRIP]:
            label = f"v{version.number}" + (
                f" ← {version.parent}" if version.parent not in (None, version.number - 1) else ""
            )
            look = {"type": "primary" if version.id == shown.id else "secondary", "help": changes(version)}
            act_button(
                label, partial(versions.go_to, served(), version.map_id, version.number), key=f"v{version.id}", **look
            )
        st.caption(changes(shown)[:160])
