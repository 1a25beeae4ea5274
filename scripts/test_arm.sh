#!/usr/bin/env bash
# Installs the door's side for aarch64 and Python 3.10, as JetPack 6 has them, and runs its
# decision tests under qemu-user. Arguments go to pytest, in place of the usual tests.
set -euo pipefail
cd "$(dirname "$0")/.."
arm=$PWD/.cache/arm
python=${PYTHON:-.venv/bin/python}

scripts/system_packages.sh arm
if [ ! -e "$arm/python/bin/python3.10" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "Install micromamba, which fetches Python 3.10 for aarch64." >&2
        exit 1
    fi
    rm -rf "$arm/python"
    micromamba create -qy -p "$arm/python" --platform linux-aarch64 --no-pyc -c conda-forge \
        python=3.10 libstdcxx
fi

# Unlike pip, uv resolves for another machine. Two packages have no wheels: JetPack supplies
# PyGObject, and a board compiles evdev, so the tests here do without both.
"$python" -m pip install --quiet --disable-pip-version-check uv
"$python" -m uv pip install --quiet --python "$python" --target "$arm/packages" \
    --python-version 3.10 --python-platform aarch64-manylinux_2_35 \
    --constraints requirements/py310.txt --excludes <(printf 'PyGObject\nevdev\n') \
    --requirements pyproject.toml --extra links --extra console --group test

# The tests that need neither GStreamer nor a second process. An Orin's cores are Armv8.2, as
# the Cortex-A76 is.
[ $# -gt 0 ] || set -- tests/edge_runtime/access/test_{attempt,policy,rules,cards}.py \
    tests/edge_runtime/gallery/test_match.py tests/board/test_arm.py
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu PYTHONPATH=$arm/packages OPENBLAS_NUM_THREADS=1
exec qemu-aarch64 -cpu cortex-a76 -E "LD_LIBRARY_PATH=$arm/python/lib" \
    "$arm/python/bin/python3.10" -m pytest --hypothesis-profile ci "$@"  # it allows slow draws
