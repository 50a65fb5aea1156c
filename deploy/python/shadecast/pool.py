"""Connections to one or more servers, with load balancing, reconnection and failover."""

import asyncio
import copy
import ssl
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .connection import Connection, Endpoint, Reply, Request, create_connect_error
from .errors import BusyError, ConnectionFailedError, ShadecastError
from .private_server import PathLike

RETRY_INTERVAL_SECONDS = 0.25
# Limits the retries of a request that may itself crash the server.
MAX_DISCONNECTS_PER_REQUEST = 5


class PoolOptions(NamedTuple):
    endpoints: Sequence[Endpoint]
    ca_file: PathLike | None
    retry_seconds: float


class ConnectionPool:
    def __init__(self, options: PoolOptions) -> None:
        self.options = options
        self.endpoints = options.endpoints
        self.ssl_context = ssl.create_default_context(cafile=options.ca_file) if options.ca_file else None
        # For a private server: returns an error with the cause, once its process has exited.
        self.get_exit_error: Callable[[], ShadecastError | None] = lambda: None
        self._connections: dict[Endpoint, Connection] = {}
        self._attempts: dict[Endpoint, asyncio.Task[None]] = {}
        self._last_error: ShadecastError = ConnectionFailedError("no URL was given")
        self._is_closed = False

    async def open(self) -> None:
        """Returns once one server is connected. Raises the last failure if none is."""
        self._start_reconnecting()
        for attempt in asyncio.as_completed(list(self._attempts.values())):
            await attempt
            if self._connections:
                return
        raise self._last_error

    async def close(self) -> None:
        self._is_closed = True
        for attempt in self._attempts.values():
            attempt.cancel()
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    def remove_endpoint(self, endpoint: Endpoint) -> None:
        """Sends it no further requests, also from copies of the client in other processes that start later."""
        self.endpoints = [other for other in self.endpoints if other is not endpoint]
        self.options = self.options._replace(endpoints=self.endpoints)

    async def list_open_connections(self) -> list[Connection]:
        """Returns at least one, in the order of the URLs, waiting up to `retry_seconds` for a server to return."""
        deadline = time.monotonic() + self.options.retry_seconds
        while not self._is_closed:
            self._start_reconnecting()
            if connections := self._get_open_connections():
                return connections
            await asyncio.sleep(RETRY_INTERVAL_SECONDS)
            if time.monotonic() > deadline and not self._get_open_connections():
                # The copy gives each request's error a traceback of its own.
                raise self.get_exit_error() or copy.copy(self._last_error)
        raise ConnectionFailedError("the client is closed")

    async def send_to_first(self, request: Request) -> Reply:
        """For a request that may change state, and is therefore never repeated."""
        return await (await self.list_open_connections())[0].send_request(request)

    async def send_with_failover(self, request: Request) -> Reply:
        """For a stateless request: sends it to the least loaded server, and again if that one fails or is busy."""
        disconnect_count = 0
        busy_connection = None
        while True:
            connections = await self.list_open_connections()
            connection = min(connections, key=lambda other: (other is busy_connection, other.pending_count))
            try:
                return await connection.send_request(request)
            except BusyError:
                busy_connection = connection
                await asyncio.sleep(RETRY_INTERVAL_SECONDS)
            except ConnectionFailedError:
                disconnect_count += 1
                if disconnect_count == MAX_DISCONNECTS_PER_REQUEST:
                    raise
            except ShadecastError as error:
                if len(self.endpoints) > 1:
                    error.add_note(f"from {connection.endpoint.url}")
                raise

    def _get_open_connections(self) -> list[Connection]:
        return [
            connection for connection in map(self._connections.get, self.endpoints) if connection and connection.is_open
        ]

    def _start_reconnecting(self) -> None:
        for endpoint in self.endpoints:
            is_open = endpoint in self._connections and self._connections[endpoint].is_open
            if not is_open and endpoint not in self._attempts:
                self._attempts[endpoint] = asyncio.create_task(self._connect_endpoint(endpoint))

    async def _connect_endpoint(self, endpoint: Endpoint) -> None:
        try:
            self._connections[endpoint] = await Connection.open(endpoint, self.ssl_context)
            # Reported if this connection closes, and `retry_seconds` expires before the next attempt has ended.
            self._last_error = create_connect_error(endpoint, TimeoutError())
        except ShadecastError as error:
            self._last_error = error
        finally:
            asyncio.get_running_loop().call_later(RETRY_INTERVAL_SECONDS, self._attempts.pop, endpoint)
