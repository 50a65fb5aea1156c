"""The blocking client. It runs the asyncio client on a thread of its own, so it also works inside a notebook's loop."""

import asyncio
import atexit
import concurrent.futures
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from .async_client import AsyncClient, connect_async, open_client, serve_async
from .connection import JsonObject, Reply, Request
from .errors import ConnectionFailedError
from .frame import Frame
from .pipeline import Pipeline
from .pool import PoolOptions

Params = ParamSpec("Params")
Result = TypeVar("Result")


def make_blocking(
    method: Callable[Concatenate[AsyncClient, Params], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate["Client", Params], Result]:
    @functools.wraps(method)
    def call_blocking(client: "Client", /, *args: Params.args, **kwargs: Params.kwargs) -> Result:
        return client._run_coroutine(method(client._get_async_client(), *args, **kwargs))

    return call_blocking


class Client:
    """Create it with `connect` or `serve`, and use it in a `with` block or close it. Thread-safe.

    In another process, forked or unpickled, it opens connections of its own to the same servers.
    """

    def __init__(self, context: contextlib.AbstractAsyncContextManager[AsyncClient]) -> None:
        self._reopen_lock = threading.Lock()
        self._open(context)

    @property
    def urls(self) -> list[str]:
        return self._async_client.urls

    call = make_blocking(AsyncClient.call)
    capture = make_blocking(AsyncClient.capture)
    list_objects = make_blocking(AsyncClient.list_objects)
    evaluate_sensors = make_blocking(AsyncClient.evaluate_sensors)
    evaluate_objects = make_blocking(AsyncClient.evaluate_objects)
    run_study = make_blocking(AsyncClient.run_study)
    upload_model = make_blocking(AsyncClient.upload_model)
    upload_weather = make_blocking(AsyncClient.upload_weather)

    def capture_many(
        self,
        views: Iterable[JsonObject],
        *,
        outputs: Sequence[str] | None = None,
        format: str | None = None,
        progress: bool | None = None,
    ) -> Iterator[Frame]:
        """Yields a frame for each view, in order, while later ones render on all servers. `views` may be endless."""

        pool = self._get_async_client()._pool

        def submit_request(request: Request) -> concurrent.futures.Future[Reply]:
            return self._submit_coroutine(pool.send_with_failover(request))

        pipeline = Pipeline(views, outputs, format, submit_request, len(self.urls), progress)
        with contextlib.closing(pipeline):
            for _ in pipeline:
                yield pipeline.pop_frame()

    def close(self) -> None:
        """Closes the connections, and stops a private server."""
        if self._loop.is_closed() or self._process_id != os.getpid():
            return
        atexit.unregister(self.close)
        self._run_coroutine(self._close_async_client())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {', '.join(self.urls)}{', closed' * self._loop.is_closed()}>"

    def __reduce__(self) -> tuple[Callable[[PoolOptions], "Client"], tuple[PoolOptions]]:
        return connect_with_options, (self._async_client._pool.options,)

    def _open(self, context: contextlib.AbstractAsyncContextManager[AsyncClient]) -> None:
        self._process_id = os.getpid()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="shadecast", daemon=True)
        self._thread.start()
        self._exit_stack = contextlib.AsyncExitStack()
        try:
            self._async_client = self._run_coroutine(self._exit_stack.enter_async_context(context))
        except BaseException:
            self.close()
            raise
        atexit.register(self.close)

    def _get_async_client(self) -> AsyncClient:
        with self._reopen_lock:
            if self._process_id != os.getpid() and not self._loop.is_closed():
                # The loop's thread does not survive a fork. Finalizing its objects would alter the parent's epoll set.
                self._inherited_objects = self._loop, self._exit_stack, self._async_client
                self._open(open_client(self._async_client._pool.options))
        return self._async_client

    async def _close_async_client(self) -> None:
        await self._exit_stack.aclose()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    def _submit_coroutine(self, coroutine: Coroutine[Any, Any, Result]) -> concurrent.futures.Future[Result]:
        if self._loop.is_closed():
            coroutine.close()
            raise ConnectionFailedError("the client is closed")
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def _run_coroutine(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        future = self._submit_coroutine(coroutine)
        try:
            return future.result()
        finally:
            future.cancel()  # stops the server's work after a KeyboardInterrupt


def connect_with_options(options: PoolOptions) -> Client:
    return Client(open_client(options))


def wrap_factory(
    factory: Callable[Params, contextlib.AbstractAsyncContextManager[AsyncClient]], name: str
) -> Callable[Params, Client]:
    @functools.wraps(factory, assigned=["__doc__"])
    def create_client(*args: Params.args, **kwargs: Params.kwargs) -> Client:
        return Client(factory(*args, **kwargs))

    create_client.__name__ = create_client.__qualname__ = name
    return create_client


connect = wrap_factory(connect_async, "connect")
serve = wrap_factory(serve_async, "serve")
