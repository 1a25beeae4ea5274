"""Checks every TensorRT name that Nightgate uses against the bindings of JetPack's releases.

The libraries behind the bindings are gigabytes, so empty ones stand in. That is enough to import
the bindings and read their classes and signatures, though not to call them.
"""

import ast
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

VERSIONS = ("10.3.0", "10.16.1.11", "11.4.0.106")
_SOURCES = [
    Path(__file__).parents[1] / "edge_runtime/inference" / f"tensorrt_{x}.py"
    for x in ("engine", "runner")
]
# The TensorRT class of each variable in those files.
_CLASSES = {
    "builder": "Builder",
    "network": "INetworkDefinition",
    "parser": "OnnxParser",
    "config": "IBuilderConfig",
    "image": "ITensor",
    "self._engine": "ICudaEngine",
    "engine": "ICudaEngine",
    "self._runtime": "Runtime",
    "self._context": "IExecutionContext",
    "parser.get_error(i)": "ParserError",
}
_DESCRIBE = """
import functools, os, sys
sys.setdlopenflags(os.RTLD_LAZY)
import tensorrt_bindings as trt
for path in sys.argv[1:]:
    print(" ".join(str(functools.reduce(getattr, path.split("."), trt).__doc__).split()))
"""


def used_names() -> dict[str, int | None]:
    """Paths under the module, with the number of arguments where they are called."""
    names: dict[str, int | None] = {}
    for source in _SOURCES:
        tree = ast.parse(source.read_text())
        for branch in ast.walk(tree):
            if isinstance(branch, ast.If) and "tensorrt_rtx" in ast.unparse(branch.test):
                branch.body = []
        calls = {id(node.func): node.args for node in ast.walk(tree) if isinstance(node, ast.Call)}
        for node in (each for each in ast.walk(tree) if isinstance(each, ast.Attribute)):
            owner, arguments = ast.unparse(node.value), calls.get(id(node))
            counted = arguments is not None and not any(
                isinstance(a, ast.Starred) for a in arguments
            )
            if owner in _CLASSES:
                names[f"{_CLASSES[owner]}.{node.attr}"] = len(arguments or ()) if counted else None
            elif re.fullmatch(r"trt(\.\w+)*", owner):
                names[f"{owner}.{node.attr}".removeprefix("trt.")] = None
    return names


def takes(signatures: str, count: int) -> bool:
    """Whether one of a method's overloads, as pybind11 writes them, takes this many arguments."""
    for signature in re.findall(r"\(self: (.*?)\) ->", signatures):
        parameters = re.findall(r", \w+: ", signature)
        if len(parameters) - signature.count(" = ") <= count <= len(parameters):
            return True
    return False


def check(version: str, folder: Path) -> list[str]:
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", str(folder)]
    subprocess.run([*pip, f"tensorrt-cu12-bindings=={version}"], check=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder)
    binary = next(folder.glob("tensorrt_bindings/tensorrt*.so"))
    _stand_in_libraries(binary, folder)
    names = used_names()
    environment = {"PYTHONPATH": str(folder), "LD_LIBRARY_PATH": str(folder)}
    command = [sys.executable, "-c", _DESCRIBE, *names]
    described = subprocess.run(command, env=environment, capture_output=True, text=True)
    if described.returncode:
        return [described.stderr.strip().splitlines()[-1]]
    pairs = zip(names.items(), described.stdout.splitlines(), strict=True)
    return [
        f"{name} does not take {n} arguments"
        for (name, n), doc in pairs
        if n is not None and not takes(doc, n)
    ]


def _stand_in_libraries(binary: Path, folder: Path) -> None:
    listing = subprocess.check_output(["readelf", "-Wds", binary], text=True)
    symbols = re.findall(r"GLOBAL\s+DEFAULT\s+UND ((?!_?Py)\w+)$", listing, re.MULTILINE)
    code = "".join(f"long {name}(void) {{ return 0; }}\n" for name in set(symbols))
    for library in re.findall(r"Shared library: \[(libnv.*?)\]", listing):
        command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", str(folder / library)]
        subprocess.run(command, input=code, text=True, check=True)


if __name__ == "__main__":
    failed = False
    for version in VERSIONS:
        with tempfile.TemporaryDirectory() as scratch:
            faults = check(version, Path(scratch))
        print(f"TensorRT {version}: {'; '.join(faults) or f'all {len(used_names())} names fit'}")
        failed |= bool(faults)
    sys.exit(failed)
