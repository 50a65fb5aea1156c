"""One WebSocket to one server, with any number of JSON-RPC requests in flight."""

import asyncio
import contextlib
import itertools
import json
import math
import os
import ssl
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

import aiohttp
import numpy as np

from .errors import ConnectionFailedError, ForbiddenError, InvalidParamsError, ShadecastError, create_error
from .receiver import LENGTH_PREFIX, ReceiverConnector

JsonObject = dict[str, Any]
ProgressCallback = Callable[[float], object]

CONNECT_TIMEOUT_SECONDS = 15
IDLE_TIMEOUT_SECONDS = 30
IDLE_CHECK_COUNT = 6


class Request(NamedTuple):
    json_members: str  # "method" and "params"
    payload: bytes | None
    on_progress: ProgressCallback | None


class Reply(NamedTuple):
    result: Any
    payload: bytearray | memoryview


@dataclass(frozen=True, eq=False)  # a URL may be given twice, to get two connections through a load balancer
class Endpoint:
    url: str  # http or https, without a trailing slash
    headers: Mapping[str, str] = field(repr=False)

    @classmethod
    def parse(cls, address: str, token: str | None) -> "Endpoint":
        """Accepts the link that `shadecast serve` prints, or the socket's own URL."""
        if not isinstance(address, str):
            raise TypeError(f"a URL must be a str, not a {type(address).__name__}; pass each URL as its own argument")
        parts = urlsplit(address)
        scheme = {"ws": "http", "wss": "https"}.get(parts.scheme, parts.scheme)
        if scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"{address.partition('#')[0]!r} is not a URL such as http://127.0.0.1:8080")
        token = (dict(parse_qsl(parts.fragment)).get("token") or token or os.getenv("SHADECAST_TOKEN") or "").strip()
        path = parts.path.rstrip("/").removesuffix("/ws")
        return cls(f"{scheme}://{parts.netloc}{path}", {"Authorization": f"Bearer {token}"} if token else {})


def convert_to_json(value: Any) -> Any:
    """Serializes NumPy arrays and scalars, dates, times, zones, sets and mappings, which the json module rejects."""
    if isinstance(value, np.datetime64 | ZoneInfo):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, Set):
        return sorted(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


encode_json = json.JSONEncoder(default=convert_to_json, allow_nan=False, separators=(",", ":")).encode


def find_non_finite_numbers(value: Any, path: str) -> Iterator[str]:
    """Yields a description of each NaN and infinity in `value`, which holds only JSON types."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from find_non_finite_numbers(member, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for index, element in enumerate(value):
            yield from find_non_finite_numbers(element, f"{path}[{index}]")
    elif isinstance(value, float) and not math.isfinite(value):
        yield f"{path} must be finite, not {value}"


def create_request(
    method: str, params: Mapping[str, Any], payload: bytes | None = None, on_progress: ProgressCallback | None = None
) -> Request:
    """Serializes `params` at once. Those that are None are left to the server's defaults."""
    try:
        params_json = encode_json({name: value for name, value in params.items() if value is not None})
    except ValueError as error:
        plain_params = json.loads(json.dumps(params, default=convert_to_json))
        raise InvalidParamsError(next(find_non_finite_numbers(plain_params, ""), str(error))) from None
    return Request(f'"method":{encode_json(method)},"params":{params_json}', payload, on_progress)


def create_http_session(
    ssl_context: ssl.SSLContext | None, connector_class: type[aiohttp.TCPConnector] = aiohttp.TCPConnector
) -> aiohttp.ClientSession:
    options: dict[str, Any] = {"ssl": ssl_context} if ssl_context else {}
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_TIMEOUT_SECONDS)
    return aiohttp.ClientSession(connector=connector_class(force_close=True, **options), timeout=timeout)


def create_connect_error(endpoint: Endpoint, error: Exception) -> ShadecastError:
    if isinstance(error, aiohttp.WSServerHandshakeError) and error.status in (401, 403):
        return ForbiddenError(f"{endpoint.url}: the token is missing or wrong; set SHADECAST_TOKEN")
    return ConnectionFailedError(f"cannot connect to {endpoint.url}: {str(error) or 'timeout'}")


class Connection:
    def __init__(
        self, endpoint: Endpoint, session: aiohttp.ClientSession, socket: aiohttp.ClientWebSocketResponse
    ) -> None:
        assert isinstance(session.connector, ReceiverConnector)
        self.endpoint = endpoint
        self._session = session
        self._socket = socket
        self._transport, self._receiver = session.connector.transport, session.connector.receiver
        self._receiver.on_message = self._dispatch_binary_message
        self._ids = itertools.count(1)
        self._pending: dict[int, tuple[asyncio.Future[Reply], ProgressCallback | None]] = {}
        self._close_reason: str | None = None
        self._watchdog = asyncio.create_task(self._watch_activity())
        self._reader = asyncio.create_task(self._read_messages())

    @classmethod
    async def open(cls, endpoint: Endpoint, ssl_context: ssl.SSLContext | None) -> "Connection":
        async with contextlib.AsyncExitStack() as cleanup:
            session = await cleanup.enter_async_context(create_http_session(ssl_context, ReceiverConnector))
            try:
                async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
                    socket = await session.ws_connect(endpoint.url + "/ws", headers=endpoint.headers, max_msg_size=0)
            except (aiohttp.ClientError, OSError) as error:
                raise create_connect_error(endpoint, error) from None
            cleanup.pop_all()
        return cls(endpoint, session, socket)

    @property
    def is_open(self) -> bool:
        return self._close_reason is None

    @property
    def pending_count(self) -> int:
        return len(self._pending)

    async def send_request(self, request: Request) -> Reply:
        """Cancelling this cancels the server's work."""
        request_id = next(self._ids)
        text = f'{{"jsonrpc":"2.0","id":{request_id},{request.json_members}}}'
        if not self.is_open:
            raise self._create_closed_error()
        future: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._pending[request_id] = future, request.on_progress
        try:
            # If the socket has closed, the reader fails `future`.
            with contextlib.suppress(ConnectionError):
                if request.payload is None:
                    await self._socket.send_str(text)
                else:
                    await self._socket.send_bytes(LENGTH_PREFIX.pack(len(text)) + text.encode() + request.payload)
            return await future
        except asyncio.CancelledError:
            with contextlib.suppress(ConnectionError):
                await self._socket.send_json({"jsonrpc": "2.0", "method": "cancel", "params": {"id": request_id}})
            raise
        finally:
            del self._pending[request_id]

    async def close(self) -> None:
        await self._socket.close()
        await self._reader

    def _create_closed_error(self) -> ConnectionFailedError:
        return ConnectionFailedError(f"the connection to {self.endpoint.url} {self._close_reason}")

    async def _watch_activity(self) -> None:
        """Aborts the connection to a host that hangs. It counts checks, not seconds, as the loop may be blocked."""
        idle_check_count, previous_activity = 0, (0, 0)
        while idle_check_count < IDLE_CHECK_COUNT:
            await asyncio.sleep(IDLE_TIMEOUT_SECONDS / IDLE_CHECK_COUNT)
            activity = self._receiver.received_bytes, self._transport.get_write_buffer_size()
            idle_check_count = idle_check_count + 1 if activity == previous_activity else 0
            previous_activity = activity
            # Behind unsent data a ping would not arrive, and would block this task.
            if idle_check_count and not self._transport.get_write_buffer_size():
                with contextlib.suppress(ConnectionError):
                    await self._socket.ping()
        self._close_reason = f"had no reply within the {IDLE_TIMEOUT_SECONDS} s timeout"
        self._transport.abort()

    async def _read_messages(self) -> None:
        try:
            async for message in self._socket:
                if message.type == aiohttp.WSMsgType.TEXT:
                    self._dispatch_message(json.loads(message.data), memoryview(b""))
        finally:
            self._close_reason = self._close_reason or f"closed with code {self._socket.close_code}"
            self._watchdog.cancel()
            for future, _ in self._pending.values():
                if not future.done():
                    future.set_exception(self._create_closed_error())
            await self._session.close()

    def _dispatch_binary_message(self, data: memoryview) -> None:
        end = LENGTH_PREFIX.size + LENGTH_PREFIX.unpack_from(data)[0]
        self._dispatch_message(json.loads(str(data[LENGTH_PREFIX.size : end], "utf-8")), data[end:])

    def _dispatch_message(self, message: JsonObject, payload: memoryview) -> None:
        is_progress = message.get("method") == "progress"
        future, on_progress = self._pending.get((message["params"] if is_progress else message).get("id"), (None, None))
        if future is None or future.done():
            return
        if is_progress:
            if on_progress:
                on_progress(message["params"]["fraction"])
        elif "error" in message:
            future.set_exception(create_error(message["error"]["code"], message["error"]["message"]))
        else:
            future.set_result(Reply(message["result"], payload))
