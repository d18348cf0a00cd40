"""spinrag turns sites into a search engine. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from spinrag.model.errors import CollectionBusyError, SpinragError, UsageError
from spinrag.model.version import VERSION

if TYPE_CHECKING:
    from spinrag.collection import Collection
    from spinrag.defence.audit.run import audit
    from spinrag.defence.trap.middleware import SpiderTrap
    from spinrag.policy.robots import Robots

__all__ = [
    "Collection",
    "CollectionBusyError",
    "Robots",
    "SpiderTrap",
    "SpinragError",
    "UsageError",
    "audit",
]
__version__ = VERSION

_LOADED_ON_USE = {
    "Collection": "spinrag.collection",
    "Robots": "spinrag.policy.robots",
    "SpiderTrap": "spinrag.defence.trap.middleware",
    "audit": "spinrag.defence.audit.run",
}


def __getattr__(name: str) -> object:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module 'spinrag' has no attribute {name!r}")
    return getattr(import_module(_LOADED_ON_USE[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
