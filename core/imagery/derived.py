"""Deliveries that must be made into a plain GeoTIFF first: one file a band, a raw scene with RPCs, and a
satellite's colour and panchromatic files."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import rasterio
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.warp import calculate_default_transform, reproject
from rasterio.windows import Window, subdivide

from base.errors import NeedsAnswer, Refused
from base.i18n import Note, _, listed, note
from core.imagery.sharpening import sharpen
from core.imagery.source import opened

BAND = re.compile(
    r"(?i)(?:^|[_\-. ])(?:(?:band|b|波段)[_ ]?(\d\d?)a?|(red|green|blue|nir|r|g|b|红|绿|蓝))(?=$|[_\-. ])"
)
PRODUCT = re.compile(r"(?i)[-_.](?:BWD|FWD)?(?:MSS|MUX|MUL|MS|PAN|NAD)(?=\d?(?:$|[-_.]))")
"""The part by which the names of one Gaofen or Ziyuan scene's colour and panchromatic files differ."""
BROWSE_SUFFIXES = (".jpg", ".jpeg", ".png")
BROWSE = re.compile("(?i)thumb|browse|preview|quicklook|缩略|快视|拇指|浏览")
COLOURS = (("red", "r", "红"), ("green", "g", "绿"), ("blue", "b", "蓝"))
LAYOUT = {"driver": "GTiff", "tiled": True, "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer"}
Bands = tuple[int, ...] | None


def band_groups(paths: Sequence[Path]) -> dict[Path, list[Path]]:
    """Return the files that make one picture together, under the name that they share. Others stand alone.

    Those are files of one band each, or a colour and a panchromatic file. Browse pictures are left out.
    """
    groups, stems = defaultdict(list), [path.stem for path in paths if path.suffix.lower() not in BROWSE_SUFFIXES]
    for path in (path for path in paths if not _is_browse_picture(path, stems)):
        if path.is_file() and PRODUCT.search(path.stem):
            groups[path.with_stem(PRODUCT.sub("-", path.stem).rstrip("-"))].append(path)
        elif path.is_file() and BAND.search(path.stem) and _band_count(path) == 1:
            groups[path.with_stem(BAND.sub("", path.stem) or path.parent.name)].append(path)
        else:
            groups[path].append(path)
    joined: dict[Path, list[Path]] = {}
    for name, files in groups.items():
        colours = [file for file in files if len(files) > 1 and _band_count(file) > 1]
        is_one = len(files) > 1 and len(colours) == bool(PRODUCT.search(files[0].stem))
        joined |= {name: files} if is_one else {file: [file] for file in files}
    return joined


def _band_count(path: Path) -> int:
    return int(opened(str(path.resolve()))[0].count)


def _is_browse_picture(path: Path, stems: Sequence[str]) -> bool:
    """Return whether it is a JPEG or PNG with no place of its own, which previews one of the files with those stems."""
    if not (stems and path.is_file() and path.suffix.lower() in BROWSE_SUFFIXES):
        return False
    named = BROWSE.search(path.stem) or any(path.stem.startswith(stem) or stem.startswith(path.stem) for stem in stems)
    return bool(named) and opened(str(path.resolve()))[0].transform.is_identity


def is_stack(files: Sequence[Path]) -> bool:
    """Return whether a group is one file a band."""
    return len(files) > 1 and all(_band_count(file) == 1 for file in files)


def plain_sheets(groups: Mapping[Path, list[Path]], bands: Bands, folder: Path) -> tuple[list[Path], list[Note]]:
    """Return each group as one sheet, as it is or as a file made in `folder`, and notes of what was done."""
    sheets, notes = [], list[Note]()
    for number, (name, files) in enumerate(groups.items()):
        made = folder / str(number) / f"{name.stem}.tif"
        made.parent.mkdir()
        try:
            if is_stack(files):
                notes.append(_stack(_colours(files, bands), made))
            elif len(files) > 1:
                notes += _fuse(files, made)
            elif _is_raw(files[0]):
                notes.append(_rectify(files[0], made))
        except RasterioError:
            raise Refused(_("{name} is damaged or cut short. Copy it again.", name=files[0].name)) from None
        sheets.append(made if made.exists() else files[0])
    return sheets, list({note["text"]: note for note in reversed(notes)}.values())


def _is_raw(path: Path) -> bool:
    dataset = opened(str(path.resolve()))[0]
    return bool(dataset.rpcs and dataset.transform.is_identity and len(dataset.gcps[0]) < 3)


def _fuse(files: Sequence[Path], target: Path) -> list[Note]:
    """Sharpen the colour file with the finest of the panchromatic ones."""
    pan = max((file for file in files if _band_count(file) == 1), key=lambda file: opened(str(file.resolve()))[0].width)
    colour = next(file for file in files if _band_count(file) > 1)
    placed = [target.with_name(f"{n}.tiff") if _is_raw(file) else file for n, file in enumerate((colour, pan))]
    notes = [_rectify(file, flat) for file, flat in zip((colour, pan), placed, strict=True) if flat != file]
    sharpen(placed[0], placed[1], target, LAYOUT)
    return [*notes, note("The colour of {colour} was sharpened with {pan}.", colour=colour.name, pan=pan.name)]


def _colours(files: Sequence[Path], bands: Bands) -> list[Path]:
    """Red, green and blue. Sentinel-2 and Landsat 8 call them 4, 3 and 2, but Gaofen and older Landsats 3, 2 and 1."""
    tokens = {file: BAND.findall(file.stem)[-1] for file in files}
    named = {word.lower() or str(int(number)): file for file, (number, word) in tokens.items()}
    newer = "1" not in named or any(re.search(r"(?i)^L[CO]0?[89]|_B0\d", file.stem) for file in files)
    numbers = bands or ((4, 3, 2) if newer else (0, 0, 0))
    for wanted in (COLOURS, [(str(number),) for number in numbers]):
        if len(found := [named[name] for names in wanted for name in names if name in named]) == 3:
            return found
    text = _(
        "These files are bands of one scene: {names}. Give the numbers of red, green and blue with --bands, such as 3 2 1.",
        names=listed(file.name for file in files),
    )
    raise NeedsAnswer(text)


def _stack(files: Sequence[Path], target: Path) -> Note:
    sources = [opened(str(file.resolve())) for file in files]
    first = sources[0][0]
    if len({(dataset.shape, dataset.transform, dataset.dtypes) for dataset, _lock in sources}) > 1:
        raise Refused(_("These bands differ in size or place: {names}.", names=listed(file.name for file in files)))
    with rasterio.open(target, "w", **(first.meta | LAYOUT | {"count": 3})) as stack:
        stack.descriptions = [names[0] for names in COLOURS]
        for window in subdivide(Window(0, 0, first.width, first.height), 1024, first.width):
            for band, (source, lock) in enumerate(sources, 1):
                with lock:
                    stack.write(source.read(1, window=window), band, window=window)
    return note("Red, green and blue were read from {names}.", names=listed(file.name for file in files))


def _rectify(path: Path, target: Path) -> Note:
    source, lock = opened(str(path.resolve()))
    rpcs, bands = source.rpcs, list(source.indexes)
    crs = f"EPSG:{(32601 if rpcs.lat_off >= 0 else 32701) + int((rpcs.long_off + 180) // 6) % 60}"
    model = {"rpcs": rpcs, "RPC_HEIGHT": rpcs.height_off}
    transform, width, height = calculate_default_transform("EPSG:4326", crs, source.width, source.height, **model)
    place = {"crs": crs, "transform": transform, "width": width, "height": height, "nodata": source.nodata or 0}
    with lock, rasterio.open(target, "w", **(source.meta | LAYOUT | place)) as flat:
        flat.descriptions = source.descriptions
        reproject(
            rasterio.band(source, bands),
            rasterio.band(flat, bands),
            src_crs="EPSG:4326",
            resampling=Resampling.cubic,
            **model,
        )
    return note(
        "The scene was placed by its RPCs on flat ground at {height:.0f} m. In hills it may lie tens of metres off; an orthophoto is better.",
        height=rpcs.height_off,
    )
