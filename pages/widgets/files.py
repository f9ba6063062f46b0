"""Files between the browser and the functions that read and write paths."""

import re
import shutil
from collections.abc import Callable, Sequence
from contextvars import copy_context
from itertools import count
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any

import geopandas as gpd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from base.errors import Refused
from base.i18n import _, say
from core.brief.render import escaped
from core.gis.measure import gauss_kruger
from core.gis.shapefile import fitted
from core.gis.sheets import ENCODINGS
from core.gis.writers import file_stems
from core.imagery.source import close_files
from pages.widgets.guard import file_fault
from pages.widgets.messages import notices

FORMATS = {
    ".geojson": "GeoJSON",
    ".gpkg": "GeoPackage",
    ".zip": "Shapefile (UTF-8)",
    ".gbk.zip": "Shapefile (GBK)",
    ".gdb.zip": "File Geodatabase",
    ".kml": "KML",
    ".xlsx": "Excel",
    ".csv": "CSV",
    ".txt": "勘测定界 TXT",
}


def saved(uploads: Sequence[UploadedFile], key: str = "uploads") -> list[Path]:
    """The uploads side by side in one folder, as a shapefile's parts must be. It lasts until they change.

    A name that comes twice gets a number.
    """
    ids, paths = [upload.file_id for upload in uploads], []
    if st.session_state.get(key, (None,))[0] != ids:
        close_files()
        st.session_state[key] = ids, TemporaryDirectory(ignore_cleanup_errors=True)
    for upload in uploads:
        path = first = Path(st.session_state[key][1].name) / PureWindowsPath(upload.name).name
        copies = count(2)
        while path in paths:
            path = first.with_stem(f"{first.stem} ({next(copies)})")
        if not path.exists():
            path.write_bytes(upload.getbuffer())
        paths.append(path)
    return paths


def choose_encoding(key: str) -> str | None:
    return st.selectbox(
        _("Encoding"), [None, *ENCODINGS], format_func=lambda name: name or _("As the file says"), key=key
    )


def download(
    label: str, name: str, write: Callable[[Path], object], disabled: bool = False, key: str = "", title: str = ""
) -> None:
    """Show a button that has the file written when it is pressed, or else has the page say why it was not.

    `write` gets a path of that `name`; where it makes a folder, that is zipped. The browser saves it as `title`, if given.
    """
    context, failures = copy_context(), notices()  # the reader's language and account

    def written() -> bytes:
        try:
            with TemporaryDirectory() as folder:
                write(path := Path(folder) / name)
                return (Path(shutil.make_archive(str(path), "zip", path)) if path.is_dir() else path).read_bytes()
        except Exception as error:
            cause = file_fault(error) if isinstance(error, OSError) else _("The server's log says why.")
            text = _(
                "{name} was not downloaded. {cause}",
                name=saved_as,
                cause=error if isinstance(error, Refused) else cause,
            )
            failures.append((text, True))
            raise

    stem = file_stems([re.sub(r"[\s·→:]+", "_", title.strip())])[0]
    saved_as = stem + "".join(Path(name).suffixes) if title else name
    st.download_button(
        label,
        lambda: context.copy().run(written),
        saved_as,
        icon=":material/download:",
        on_click="ignore",
        disabled=disabled,
        key=key or f"{label}-{name}",
    )


def choose_format(boundary_text: bool, first: str = ".geojson") -> str:
    """Return the suffix of a layer's file."""
    suffixes = [suffix for suffix in FORMATS if boundary_text or suffix != ".txt"]
    return st.selectbox(_("Format"), suffixes, suffixes.index(first), format_func=FORMATS.__getitem__, width=170)


def show_cuts(suffix: str, layer: Callable[[], gpd.GeoDataFrame]) -> None:
    """Say what a shapefile would cut from the layer, where that is the chosen format."""
    if suffix in (".zip", ".gbk.zip") and (notes := fitted(layer(), Path(f"layer{suffix}"))[1]):
        st.caption(escaped(" ".join(map(say, notes))))


def choose_crs(bounds: Any, suffix: str) -> str | None:
    """For an export of that ground: the format's own, or CGCS2000 in degrees or in the ground's zone."""
    zone = gauss_kruger(bounds)
    options: dict[str | None, str] = {} if suffix == ".txt" else {None: "WGS 84", "EPSG:4490": _("CGCS2000, degrees")}
    if zone and suffix != ".kml":
        options[f"EPSG:{zone}"] = _("CGCS2000, zone {zone}", zone=zone - 4513 + 25)
        options[f"EPSG:{zone + 21}"] = _("CGCS2000, {degrees}°E, no prefix", degrees=3 * (zone - 4513 + 25))
    return st.selectbox(_("CRS"), options, format_func=options.__getitem__, width=220)
