"""A client for shadecast, the GPU render server for sun shadows.

with shadecast.serve("city.glb") as client:
    frame = client.capture({"sun": {"elevation": 20}}, outputs=["color", "depth"])
"""

from .async_client import AsyncClient, connect_async, serve_async
from .client import Client, connect, serve
from .errors import (
    AlreadyExistsError,
    BusyError,
    ConnectionFailedError,
    DeviceError,
    ForbiddenError,
    InputChangedError,
    InvalidParamsError,
    LimitError,
    ModelError,
    NotFoundError,
    ShadecastError,
    ShadecastWarning,
)
from .frame import Frame
from .study import StudyResult

__all__ = [
    "AlreadyExistsError",
    "AsyncClient",
    "BusyError",
    "Client",
    "ConnectionFailedError",
    "DeviceError",
    "ForbiddenError",
    "Frame",
    "InputChangedError",
    "InvalidParamsError",
    "LimitError",
    "ModelError",
    "NotFoundError",
    "ShadecastError",
    "ShadecastWarning",
    "StudyResult",
    "connect",
    "connect_async",
    "serve",
    "serve_async",
]
