"""Commands that set a site up."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from nightgate.output import HERE, JsonOption, note, report


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    models: Annotated[
        Path | None, typer.Option(help="A folder with YuNet and SFace, in place of a download.")
    ] = None,
    bundle: Annotated[Path | None, typer.Option(help="A finished bundle to start with.")] = None,
    recognizer: Annotated[
        Path | None, typer.Option(help="An InsightFace-style ONNX recogniser, in place of SFace.")
    ] = None,
    backend: Annotated[
        Literal["openvino", "tensorrt"] | None,
        typer.Option(help="By default TensorRT where it can start, else OpenVINO."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a site: settings, a bundle of models and an empty gallery."""
    if bundle and (models or recognizer):
        raise typer.BadParameter("--bundle goes without --models and --recognizer.")
    from edge_runtime import Site

    sources = {"models": models, "bundle": bundle, "recognizer": recognizer}
    with Site.create(folder, backend=backend, **sources) as site:
        backend = site.config.inference.backend
        fields = {
            "site": folder,
            "id": site.id,
            "backend": backend,
            "key_file": site.store.key_file,
        }
        report(as_json, fields, f"Made the site {folder}, running on {backend}.")
        note(
            f"Back up its master key, {site.store.key_file}: the gallery cannot be read without it."
        )


def doctor(
    site: Annotated[Path | None, typer.Option(help="Check this site too.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Check back ends, GStreamer and cameras, and say how to mend what is missing."""
    from edge_runtime.install.doctor import examine

    failed = False
    for found in examine(site or (HERE if (HERE / "site.toml").exists() else None)):
        report(as_json, asdict(found), f"{found.status:7}{found.check:19}{found.detail}")
        failed |= found.status == "failed"
    raise typer.Exit(int(failed))
