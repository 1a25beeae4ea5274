"""Commands that set a site up."""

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
        Path | None,
        typer.Option(help="In place of SFace: auraface, or an InsightFace-style ONNX file."),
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
        if not _has_statistics(site.recogniser.bundle_folder):
            note(
                "Enrol 20 people or more, then run `nightgate calibrate threshold`. "
                "Until then the door admits nobody."
            )


def _has_statistics(bundle: Path) -> bool:
    """Whether strangers' scores were measured for this bundle's recogniser."""
    from edge_runtime.bundle.store import Bundle

    return any(statistics for _, statistics in Bundle.load(bundle).manifest.impostors)


def doctor(
    site: Annotated[Path | None, typer.Option(help="Check this site too.")] = None,
    with_report: Annotated[
        bool, typer.Option("--report", help="Write a file to send, with no face, name or secret.")
    ] = False,
    out: Annotated[Path, typer.Option(help="The report's file.")] = Path("nightgate-report.json"),
    as_json: JsonOption = False,
) -> None:
    """Check back ends, cameras, the lock and its wiring, and say how to mend what is wrong."""
    from edge_runtime.install.doctor import examine

    site = site or (HERE if (HERE / "site.toml").exists() else None)
    findings = []
    for found in examine(site):
        fields = {"check": found.check, "status": found.status, "detail": found.detail}
        report(as_json, fields, f"{found.status:7}{found.check:19}{found.detail}")
        findings.append(found)
    if with_report:
        from calibration.board_report import write_report

        write_report(out, findings, site)
        note(f"Wrote {out}." if site else f"Wrote {out}. With --site it has timings too.")
    raise typer.Exit(int(any(found.status == "failed" for found in findings)))
