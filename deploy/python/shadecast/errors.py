"""The server's errors and warnings, as Python's."""

import warnings
from typing import Any


class ShadecastError(Exception):
    """The base of server and connection errors. `code` is the JSON-RPC code, or None if no server replied."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class ConnectionFailedError(ShadecastError, ConnectionError):
    """No server could be reached or started, or the connection ended before the reply."""


class InvalidParamsError(ShadecastError, ValueError):
    """A param or setting is invalid."""


class NotFoundError(ShadecastError, LookupError):
    """A scene, saved view or other named item does not exist."""


class ModelError(ShadecastError):
    """A model cannot be read."""


class LimitError(ShadecastError):
    """The request exceeds a stated limit."""


class BusyError(ShadecastError):
    """The server has too many requests in flight, or is stopping."""


class ForbiddenError(ShadecastError):
    """The token is missing or wrong, or lacks the right."""


class AlreadyExistsError(ShadecastError):
    """The name is taken."""


class DeviceError(ShadecastError):
    """The GPU failed, or has too little memory for the request."""


class InputChangedError(ShadecastError):
    """The replies to one call come from different versions of a scene or weather file."""


class ShadecastWarning(UserWarning):
    """A caveat about a model, a weather file or a server."""


_WARNING_REGISTRY: dict[Any, Any] = {}

_CLASS_BY_CODE: dict[int, type[ShadecastError]] = {
    -32602: InvalidParamsError,
    -32001: NotFoundError,
    -32002: ModelError,
    -32003: LimitError,
    -32004: BusyError,
    -32005: ForbiddenError,
    -32006: AlreadyExistsError,
    -32008: DeviceError,
}


def create_error(code: int, message: str) -> ShadecastError:
    return _CLASS_BY_CODE.get(code, ShadecastError)(message, code)


def emit_warning(message: str) -> None:
    """Names no source line, because the blocking client's caller is on another thread's stack."""
    warnings.warn_explicit(message, ShadecastWarning, "shadecast", 0, registry=_WARNING_REGISTRY)
