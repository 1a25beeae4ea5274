"""Commands that set up a door's cameras."""

from typing import Annotated

import typer

from nightgate.output import HERE, JsonOption, SiteOption, note, report

app = typer.Typer(help="Find a camera's rotation, or trust its certificate.", no_args_is_help=True)
CameraOption = Annotated[int, typer.Option("--camera", min=0, help="Which one, counting from 0.")]
_RESTART = "Saved in site.toml. A running door takes it when it restarts."


@app.command()
def rotate(
    number: CameraOption = 0,
    seconds: Annotated[float, typer.Option(min=1, max=600, help="How long to wait.")] = 30,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Find and save camera.rotation, while someone looks at the camera."""
    from calibration.mounting import set_rotation
    from edge_runtime import Site

    with Site(site) as opened:
        note("Stand at the door and look at the camera.")
        degrees = set_rotation(opened, number, seconds)
    report(as_json, {"camera": number, "rotation": degrees}, f"The rotation is {degrees} degrees.")
    note(_RESTART)


@app.command()
def pin(
    number: CameraOption = 0,
    yes: Annotated[bool, typer.Option("--yes", help="Trust it without asking.")] = False,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Trust the certificate that an rtsps:// or https:// camera shows now, and no other."""
    from calibration.mounting import change_camera, shown_fingerprint
    from edge_runtime import Site

    with Site(site) as opened:
        fingerprint = shown_fingerprint(opened, number)
        note(f"The certificate's SHA-256 fingerprint is {fingerprint}.")
        if not yes:
            typer.confirm("Is that the one in the camera's own settings?", abort=True, err=True)
        change_camera(opened, number, certificate_sha256=fingerprint)
    report(as_json, {"camera": number, "certificate_sha256": fingerprint}, "Pinned.")
    note(_RESTART)
