"""A report as one HTML file, with its pictures inside it. All text is escaped."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from PIL import Image

from edge_runtime.base.files import write_private

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("calibration", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._parts: list[dict[str, Any]] = []

    def note(self, text: str) -> None:
        self._parts.append({"kind": "note", "text": text})

    def table(self, title: str, headings: list[str], rows: list[list[str]]) -> None:
        self._parts.append({"kind": "table", "title": title, "headings": headings, "rows": rows})

    def picture(self, title: str, picture: "Image.Image | Figure") -> None:
        png = io.BytesIO()
        if isinstance(picture, Image.Image):
            picture.save(png, "PNG")
        else:
            picture.savefig(png)
        encoded = base64.b64encode(png.getvalue()).decode()
        self._parts.append({"kind": "picture", "title": title, "png": encoded})

    def write(self, path: Path) -> None:
        """Only its owner can read it, because its pictures show faces."""
        html = _TEMPLATES.get_template("page.html").render(title=self._title, parts=self._parts)
        write_private(path, html.encode(errors="replace"))
