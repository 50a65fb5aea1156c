"""Uploads to every server of a pool, such that those that stay in the pool have the same content."""

import contextlib
import unicodedata
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

import aiohttp

from .connection import Connection, Endpoint, JsonObject, create_http_session, create_request
from .errors import ConnectionFailedError, NotFoundError, ShadecastError, emit_warning
from .pool import ConnectionPool

# Uploads to one server, and returns the stored name.
UploadFunction = Callable[[aiohttp.ClientSession, Endpoint], Awaitable[str]]


class UploadKind(NamedTuple):
    list_method: str
    list_params: JsonObject
    delete_method: str
    name_param: str


SCENE_UPLOAD = UploadKind("scene.list", {"wait": False}, "scene.delete", "scene")
WEATHER_UPLOAD = UploadKind("weather.list", {}, "weather.delete", "name")


async def call_endpoint(pool: ConnectionPool, endpoint: Endpoint, method: str, params: JsonObject) -> Any:
    connection = await Connection.open(endpoint, pool.ssl_context)
    try:
        return (await connection.send_request(create_request(method, params))).result
    finally:
        await connection.close()


async def list_names(pool: ConnectionPool, endpoint: Endpoint, kind: UploadKind) -> set[str]:
    items = await call_endpoint(pool, endpoint, kind.list_method, kind.list_params)
    return {normalize_name(item["name"]) for item in items}


def normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", name)


async def roll_back_upload(
    pool: ConnectionPool, kind: UploadKind, name: str, previous_names: Mapping[Endpoint, set[str]]
) -> bool:
    """Deletes `name` from the servers in `previous_names`. Returns False if it replaced an upload, or one fails."""
    if any(normalize_name(name) in names for names in previous_names.values()):
        return False
    try:
        for endpoint in previous_names:
            with contextlib.suppress(NotFoundError):  # deleted through a shared data directory
                await call_endpoint(pool, endpoint, kind.delete_method, {kind.name_param: name})
    except ShadecastError:
        return False
    return True


def remove_outdated_endpoint(pool: ConnectionPool, endpoint: Endpoint, name: str, cause: BaseException) -> None:
    pool.remove_endpoint(endpoint)
    reason = str(cause) or "the upload was cancelled"
    emit_warning(f"{endpoint.url} missed the upload of {name!r}, so this client no longer uses it: {reason}")


async def upload_to_all_servers(pool: ConnectionPool, upload: UploadFunction, kind: UploadKind) -> str:
    """Returns the stored name.

    A server that is down is removed from `pool`, because it could return with no file or an outdated one. If a later
    server refuses the upload, it is rolled back, or else the servers without it are removed.
    """
    async with create_http_session(pool.ssl_context) as session:
        if len(pool.endpoints) == 1:
            return await upload(session, pool.endpoints[0])

        failures: dict[Endpoint, ConnectionFailedError] = {}
        previous_names: dict[Endpoint, set[str]] = {}
        for endpoint in pool.endpoints:
            try:
                previous_names[endpoint] = await list_names(pool, endpoint, kind)
            except ConnectionFailedError as error:
                failures[endpoint] = error

        name = None
        updated: list[Endpoint] = []
        written: dict[Endpoint, set[str]] = {}  # the items of `previous_names` whose servers this call has changed
        for endpoint, names in previous_names.items():
            try:
                # A name that has appeared during this upload comes from a data directory that the servers share.
                if name is None or normalize_name(name) not in await list_names(pool, endpoint, kind) - names:
                    name = await upload(session, endpoint)
                    written[endpoint] = names
                updated.append(endpoint)
            except ConnectionFailedError as error:
                failures[endpoint] = error
            except BaseException as error:  # includes cancellation
                error.add_note(f"from {endpoint.url}")
                if name is not None and not await roll_back_upload(pool, kind, name, written):
                    error.add_note("the servers before it have the upload")
                    for other in pool.endpoints:
                        if other not in updated:
                            remove_outdated_endpoint(pool, other, name, failures.get(other, error))
                raise

    if name is None:
        raise next(iter(failures.values()))
    for endpoint, failure in failures.items():
        remove_outdated_endpoint(pool, endpoint, name, failure)
    return name
