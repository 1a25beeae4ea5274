"""Everything that runs at a door. The public API is `Site` and `NightgateError`."""

from typing import TYPE_CHECKING, Any

from edge_runtime.errors import NightgateError

if TYPE_CHECKING:
    from edge_runtime.site import Site

__all__ = ["NightgateError", "Site"]


def __getattr__(name: str) -> Any:
    # On first use, so that the runners import with numpy alone and `--help` stays quick.
    if name == "Site":
        from edge_runtime.site import Site

        return Site
    raise AttributeError(name)
