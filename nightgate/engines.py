"""Commands that build TensorRT engines ahead of time, and show what is in them."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nightgate.output import JsonOption, note, report, show_table

if TYPE_CHECKING:
    from edge_runtime.bundle.engine_pack import Engine, EnginePack

app = typer.Typer(
    help="Build TensorRT engines ahead of time, and see what is in them.", no_args_is_help=True
)
Source = Annotated[Path, typer.Argument(help="A bundle, a site, or a file from `build --out`.")]


@app.command()
def build(
    bundle: Annotated[Path, typer.Argument(help="A bundle, or with --out also a site.")],
    out: Annotated[
        Path | None,
        typer.Option(help="Write an unsigned file for `engines add`, as on a door with no key."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Build a bundle's engines for this machine, and sign them into the bundle."""
    from edge_runtime import NightgateError
    from edge_runtime.bundle.engine_pack import write_pack
    from edge_runtime.bundle.store import Bundle, bundle_folder_at
    from edge_runtime.install.engines import build_engines, manifest_sha256
    from export.engines import build_into

    if out is None:
        build_into(bundle)
    elif out.exists():
        raise NightgateError(f"{out} exists. Choose a new --out.")
    else:
        folder = bundle_folder_at(bundle).resolve()
        engines = build_engines(Bundle.load(folder))
        write_pack(out, manifest_sha256(folder), engines)
    list_engines(out or bundle, as_json)


@app.command()
def add(
    bundle: Annotated[Path, typer.Argument(help="The bundle that they were built from.")],
    file: Annotated[Path, typer.Argument(help="From `build --out`, on a machine that you trust.")],
    as_json: JsonOption = False,
) -> None:
    """Sign the engines that another machine built into their bundle."""
    from export.engines import add_into

    add_into(bundle, file)
    list_engines(bundle, as_json)


@app.command("list")
def list_engines(source: Source, as_json: JsonOption = False) -> None:
    """List engines, with their graph, precision, TensorRT version, GPU and size."""
    pack, signed = _pack_at(source)
    rows = []
    for engine in pack.index.engines:
        fell_back = sum(layer.fell_back for layer in engine.layers)
        if as_json:
            report(True, _fields(engine) | {"fell_back": fell_back, "signed": signed}, "")
        target = engine.target
        rows.append(
            [
                _name(engine),
                engine.precision,
                target.tensorrt,
                f"{target.gpu or 'any RTX GPU'}, {target.machine}",
                f"{engine.size_bytes / 1e6:.1f}",
                str(fell_back),
            ]
        )
    if not as_json:
        headings = ["Graph", "Precision", "TensorRT", "GPU", "MB", "INT8 layers in float"]
        state = "signed with their bundle" if signed else "not signed with a bundle"
        show_table(f"Engines in {pack.path}, {state}", headings, rows)


@app.command()
def inspect(
    source: Source,
    graph: Annotated[
        Literal["detector", "photo_encoder", "night_encoder"] | None,
        typer.Option(help="Only this graph's engines."),
    ] = None,
    every_layer: Annotated[
        bool, typer.Option("--all", help="Also the layers that only convert, add or reshape.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the precision that each layer really runs in."""
    for engine in _pack_at(source)[0].index.engines:
        if graph not in (None, engine.graph):
            continue
        layers = [layer for layer in engine.layers if every_layer or layer.multiplies]
        if not layers:
            note(f"{engine.target.tensorrt} listed no such layers for the {_name(engine)}.")
        elif as_json:
            for layer in layers:
                report(True, _fields(engine) | {"layer": layer.model_dump()}, "")
        else:
            counts = Counter(layer.precision for layer in layers)
            summary = ", ".join(f"{count} in {name}" for name, count in counts.most_common())
            rows = [
                [x.name, x.kind, x.precision, "fell back from int8" if x.fell_back else ""]
                for x in layers
            ]
            title = f"{_name(engine)}, {engine.target.tensorrt}: {summary}"
            show_table(title, ["Layer", "Kind", "Precision", ""], rows)


def _pack_at(source: Path) -> tuple["EnginePack", bool]:
    """The engines, and whether they are signed with the bundle that they lie in."""
    from edge_runtime import NightgateError
    from edge_runtime.bundle.engine_pack import EnginePack
    from edge_runtime.bundle.store import ENGINE_PACK, Bundle, bundle_folder_at
    from edge_runtime.install.engines import signed_pack

    if source.is_file():
        return EnginePack.load(source), False
    folder = bundle_folder_at(source)
    signer = Bundle.load(folder).signer
    if not (folder / ENGINE_PACK).exists():
        raise NightgateError(f"{folder} has no prebuilt engines. Run `nightgate engines build`.")
    pack = signed_pack(folder, signer)
    for engine in pack.index.engines:
        pack.plan(engine)  # raises if it has changed
    return pack, True


def _name(engine: "Engine") -> str:
    height, width = engine.shape[-2:]
    return f"{engine.graph} {width}x{height}"


def _fields(engine: "Engine") -> dict[str, Any]:
    return engine.model_dump(exclude={"layers", "target"}) | engine.target.model_dump()
