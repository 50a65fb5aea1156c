"""The bookkeeping of a pipelined batch, which the blocking and the asyncio client share."""

import asyncio
import concurrent.futures
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from itertools import islice
from typing import Any, Generic, TypeVar

from .connection import JsonObject, Reply, Request, create_request
from .errors import ShadecastError
from .frame import Frame
from .input_hashes import InputHashes

with warnings.catch_warnings(action="ignore"):  # in a notebook without ipywidgets it warns, and uses a text bar
    from tqdm.auto import tqdm

FutureT = TypeVar("FutureT", asyncio.Task[Reply], concurrent.futures.Future[Reply])

MAX_REQUESTS_PER_SERVER = 32
MAX_BUFFERED_BYTES = 256 << 20


def create_progress_bar(is_enabled: bool | None, **options: Any) -> "tqdm[Any]":
    """With `is_enabled` None, the bar appears on a terminal or in a notebook, once the work has taken a second."""
    if is_enabled is None:
        options |= {"delay": 1, "disable": False if "ipykernel" in sys.modules else None}
    else:
        options |= {"disable": not is_enabled}
    return tqdm(**options)


def create_capture_request(view: JsonObject | None, outputs: Sequence[str] | None, format: str | None) -> Request:
    format = format or ("npz" if outputs is not None else None)
    return create_request("capture", {"view": view, "outputs": outputs, "format": format})


class Pipeline(Generic[FutureT]):
    """Iterates over the futures of `views` in order, keeping a bounded window of later ones in flight."""

    def __init__(
        self,
        views: Iterable[JsonObject],
        outputs: Sequence[str] | None,
        format: str | None,
        submit: Callable[[Request], FutureT],
        server_count: int,
        progress: bool | None,
    ) -> None:
        if isinstance(views, Mapping):
            raise TypeError("`views` must be an iterable of views, not one view; use `capture`")
        self._requests = self._create_requests(iter(views), outputs, format)
        self._input_error: Exception | None = None
        self._submit: Callable[[Request], FutureT] = submit
        self._futures: deque[FutureT] = deque()
        self._input_hashes = InputHashes()
        self._frame_count = 0
        self._max_frame_size = 0
        self._max_window_size = MAX_REQUESTS_PER_SERVER * server_count
        self._bar = create_progress_bar(progress, total=len(views) if isinstance(views, Sized) else None, unit="frame")

    def __iter__(self) -> Iterator[FutureT]:
        """The caller must call `pop_frame` before it takes the next future."""
        while True:
            window_size = 1  # until a frame's size is known
            if self._max_frame_size:
                window_size = min(self._max_window_size, max(MAX_BUFFERED_BYTES // self._max_frame_size, 2))
            for request in islice(self._requests, max(window_size - len(self._futures), 0)):
                self._futures.append(self._submit(request))
            if not self._futures:
                if self._input_error:
                    self._add_index_note(self._input_error)
                    raise self._input_error
                return
            yield self._futures[0]

    def pop_frame(self) -> Frame:
        """Returns the first future's frame, or raises its error."""
        try:
            reply = self._futures[0].result()
            self._input_hashes.check_result(reply.result)
        except ShadecastError as error:
            self._add_index_note(error)
            raise
        frame = Frame(reply)
        self._futures.popleft()
        self._frame_count += 1
        self._max_frame_size = max(self._max_frame_size, len(frame.data))
        self._bar.update()
        return frame

    def close(self) -> None:
        """Cancels the requests that are still in flight."""
        for future in self._futures:
            if not future.cancel() and not future.cancelled():
                future.exception()  # marks a failure as retrieved
        self._bar.close()

    def _create_requests(
        self, views: Iterator[JsonObject], outputs: Sequence[str] | None, format: str | None
    ) -> Iterator[Request]:
        """Serializes each view as it is taken, because a generator may change and yield the same dict again."""
        try:
            for view in views:
                yield create_capture_request(view, outputs, format)
        except Exception as error:
            self._input_error = error  # deferred, so that the frames in flight are not lost

    def _add_index_note(self, error: Exception) -> None:
        error.add_note(f"at index {self._frame_count} of `views`")
