"""A report as one HTML file, with its pictures inside it. All text is escaped."""

import base64
import io
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from edge_runtime.base.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1150px; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.1em; margin-top: 2em } img { max-width: 100% } div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3em .7em; border-bottom: 1px solid #ccc; text-align: left; white-space: nowrap }
p { background: #fff4d6; padding: .4em .8em; margin: .4em 0 }
"""


class Page:
    def __init__(self, title: str) -> None:
        self._parts = [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width">',
            f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
        ]

    def note(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def table(self, title: str, headings: list[str], rows: list[list[str]]) -> None:
        def line(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)

        lines = "\n".join([line("th", headings), *(line("td", row) for row in rows)])
        self._parts.append(f"<h2>{escape(title)}</h2><div><table>{lines}</table></div>")

    def picture(self, title: str, picture: "Image.Image | Figure") -> None:
        png = io.BytesIO()
        picture.save(png, "PNG") if isinstance(picture, Image.Image) else picture.savefig(png)
        source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        self._parts.append(f'<h2>{escape(title)}</h2><img alt="{escape(title)}" src="{source}">')

    def write(self, path: Path) -> None:
        write_atomically(path, "\n".join(self._parts).encode(errors="replace"))
