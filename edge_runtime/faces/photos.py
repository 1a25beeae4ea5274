"""Reads still images as phones, scanners and badge systems save them."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import MAX_PIXELS, Picture, eight_bit, used_bits

MAX_BYTES = 200_000_000
READERS = min(len(os.sched_getaffinity(0)), 8)
SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff"),
    *(".bmp", ".gif", ".ppm", ".pgm"),
)
# Recognised by content. Pillow's other formats include some that start outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
_SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx", "@eadir")

pillow_heif.register_heif_opener()
warnings.filterwarnings("ignore", module=r"PIL\.")  # odd EXIF blocks, and a size limit under ours


class UnreadableImage(NightgateError):
    pass


def read_photo(source: Path | BinaryIO, enough_px: int | None = None) -> Picture:
    """The upright picture. A JPEG may come reduced, never below `enough_px` a side."""
    try:
        if isinstance(source, Path):
            _check_file(source)
        with Image.open(source, formats=_FORMATS) as image:
            return _decode(image, enough_px)
    except Image.DecompressionBombError as error:
        raise UnreadableImage(f"more than {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise UnreadableImage("not a JPEG, PNG, HEIC, AVIF, WebP, TIFF or BMP image") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"damaged: {' '.join(str(error).split())}"
        raise UnreadableImage(cause) from error


def photo_bytes(source: Path | BinaryIO) -> bytes:
    try:
        if isinstance(source, Path):
            _check_file(source)
            return source.read_bytes()
        source.seek(0)
        return source.read(MAX_BYTES)
    except (OSError, ValueError) as error:
        raise UnreadableImage(getattr(error, "strerror", None) or str(error)) from error


def _check_file(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise UnreadableImage("not a file")
    if path.stat().st_size > MAX_BYTES:
        raise UnreadableImage(f"larger than {MAX_BYTES // 10**6} MB")


def _decode(image: Image.Image, enough_px: int | None) -> Picture:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if enough_px:
        image.draft(None, (enough_px, enough_px))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey to white
        deep = np.asarray(image).astype(np.uint16)
        return Picture(eight_bit(deep, used_bits(deep)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return Picture.from_array(np.asarray(image.convert("L" if image.mode == "L" else "RGB")))


def read_ahead(
    files: Iterable[Path | BinaryIO | Callable[[], Path | BinaryIO]], enough_px: int | None = None
) -> Iterator[Future[Picture]]:
    """Decodes the next few on other cores, which is most of the work for a large photo.

    A file may be given as a function that opens it.
    """

    def read(file: Path | BinaryIO | Callable[[], Path | BinaryIO]) -> Picture:
        return read_photo(file() if callable(file) else file, enough_px)

    with ThreadPoolExecutor(READERS) as pool:
        ahead: deque[Future[Picture]] = deque()
        for file in files:
            ahead.append(pool.submit(read, file))
            if len(ahead) > READERS:
                yield ahead.popleft()
        yield from ahead


def is_visible(name: str) -> bool:
    """False for what operating systems and Excel leave in a folder."""
    return not name.startswith((".", "~$")) and name.lower() not in _SYSTEM_NAMES


def visible_entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if is_visible(entry.name))


def files_under(path: Path) -> Iterator[Path]:
    """`path` itself or, for a folder, every file below it. Links to folders are not followed."""
    if not path.is_dir():
        yield path
        return
    for entry in visible_entries(path):
        if not (entry.is_symlink() and entry.is_dir()):
            yield from files_under(entry)
