"""The asyncio client."""

import asyncio
import contextlib
import functools
import json
import os
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, decode_npy, split_npz
from .connection import Endpoint, JsonObject, ProgressCallback, Reply, Request, create_request
from .errors import InvalidParamsError, LimitError, ShadecastError, emit_warning
from .frame import Frame
from .input_hashes import InputHashes
from .pipeline import Pipeline, create_capture_request, create_progress_bar
from .pool import ConnectionPool, PoolOptions
from .private_server import PathLike, PrivateServer
from .replication import SCENE_UPLOAD, WEATHER_UPLOAD, upload_to_all_servers
from .study import StudyResult
from .upload import prepare_model_files, put_file, put_model

Item = TypeVar("Item", bound=PathLike)


def convert_to_list(items: Iterable[Item] | Item) -> list[Item]:
    """Takes a string or a path as one item, not as its characters."""
    return cast(list[Item], [items]) if isinstance(items, str | os.PathLike) else list(cast(Iterable[Item], items))


def emit_import_warnings(label: str, report: JsonObject) -> None:
    """`report` is that of `scene.info`."""
    for message in report.get("warnings", ()):
        emit_warning(f"{label}: {message}")
    if omitted_count := report.get("more_warnings"):
        emit_warning(f"{label}: {omitted_count} more warnings of these kinds")
    for layer_name, layer_report in report.get("models", {}).items():
        emit_import_warnings(f"{label}, layer {layer_name}", layer_report)


@contextlib.contextmanager
def track_progress(is_enabled: bool | None) -> Iterator[ProgressCallback]:
    with create_progress_bar(is_enabled, total=1, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        yield lambda fraction: bar.update(fraction - bar.n)
        bar.update(1 - bar.n)


class AsyncClient:
    """Create it with `connect_async` or `serve_async`. Views and their fields are those of docs/settings.md."""

    def __init__(self, pool: ConnectionPool) -> None:
        self._pool = pool

    @property
    def urls(self) -> list[str]:
        return [endpoint.url for endpoint in self._pool.endpoints]

    async def call(self, method: str, /, **params: Any) -> Any:
        """Calls any method on the first server that is up, and returns its result. It is never retried.

        A binary payload is the result's item "payload".
        """
        reply = await self._pool.send_to_first(create_request(method, params))
        return reply.result | {"payload": reply.payload} if reply.payload else reply.result

    async def capture(
        self, view: JsonObject | None = None, *, outputs: Sequence[str] | None = None, format: str | None = None
    ) -> Frame:
        """Renders `view` as arrays of `outputs`, or without them as one file in `format`."""
        return Frame(await self._pool.send_with_failover(create_capture_request(view, outputs, format)))

    async def capture_many(
        self,
        views: Iterable[JsonObject],
        *,
        outputs: Sequence[str] | None = None,
        format: str | None = None,
        progress: bool | None = None,
    ) -> AsyncIterator[Frame]:
        """Yields a frame for each view, in order, while later ones render on all servers. `views` may be endless."""

        def submit_request(request: Request) -> asyncio.Task[Reply]:
            return asyncio.create_task(self._pool.send_with_failover(request))

        pipeline = Pipeline(views, outputs, format, submit_request, len(self.urls), progress)
        with contextlib.closing(pipeline):
            for task in pipeline:
                with contextlib.suppress(ShadecastError):
                    await task
                yield pipeline.pop_frame()

    async def list_objects(self, /, scene: str | None = None, **filters: Any) -> list[JsonObject]:
        """Returns every object that matches the filters of `scene.objects`. Write `class` as `class_`."""
        params = {"scene": scene} | {name.rstrip("_"): value for name, value in filters.items()}
        objects: list[JsonObject] = []
        input_hashes = InputHashes()
        while True:
            page = (
                await self._pool.send_with_failover(create_request("scene.objects", {"offset": len(objects)} | params))
            ).result
            input_hashes.check_result(page)
            objects += page["objects"]
            if not page["objects"] or len(objects) >= page["total"] or "limit" in params or "offset" in params:
                return objects

    async def evaluate_sensors(
        self,
        positions: ArrayLike,
        normals: ArrayLike,
        *,
        metrics: Sequence[str],
        view: JsonObject | None = None,
        weather: str | None = None,
        progress: bool | None = None,
    ) -> dict[str, Array]:
        """`positions` and `normals` broadcast to (..., 3). Returns an array of shape (...) for each metric.

        A sensor whose position is all NaN, such as a frame's sky pixel, gets NaN.
        """
        if np.shape(positions)[-1:] != (3,) or np.shape(normals)[-1:] != (3,):
            raise ValueError(
                f"positions and normals must have shape (..., 3), not {np.shape(positions)} and {np.shape(normals)}"
            )
        metrics = convert_to_list(metrics)
        sensors = np.concatenate(np.broadcast_arrays(positions, normals), axis=-1).astype("<f8")
        is_valid = ~np.isnan(sensors[..., :3]).all(axis=-1)
        results = {metric: np.full(is_valid.shape, np.nan) for metric in metrics}
        if is_valid.any():
            params = {"view": view, "metrics": metrics, "weather": weather}
            with track_progress(progress) as on_progress:
                try:
                    reply = await self._send_evaluation(params, sensors[is_valid].tobytes(), on_progress)
                except InvalidParamsError as error:
                    if not is_valid.all():
                        error.add_note("indices of `sensors` count only the positions that are not NaN")
                    raise
            files = split_npz(memoryview(reply.payload))
            for metric, values in results.items():
                values[is_valid] = decode_npy(files[metric])
        return results

    async def evaluate_objects(
        self, /, ids: Iterable[str], *, metrics: Sequence[str], progress: bool | None = None, **params: Any
    ) -> list[JsonObject]:
        """Returns the totals over sensors on each object's surfaces, in the order of `ids`.

        `params` are those of `sensors.evaluate`. Objects that exceed one request's limit are split into several.
        """
        all_ids, metrics = convert_to_list(ids), convert_to_list(metrics)
        rows: list[JsonObject] = []
        input_hashes = InputHashes()
        chunk_size = len(all_ids)
        with track_progress(progress) as on_progress:

            def on_chunk_progress(fraction: float) -> None:
                on_progress((len(rows) + fraction * len(chunk)) / len(all_ids))

            while chunk := all_ids[len(rows) : len(rows) + chunk_size]:
                try:
                    reply = await self._send_evaluation(
                        {"objects": chunk, "metrics": metrics, **params}, None, on_chunk_progress
                    )
                except LimitError as error:
                    if len(chunk) == 1:
                        error.add_note(f"for the object {chunk[0]!r} alone")
                        raise
                    chunk_size = (len(chunk) + 1) // 2
                    continue
                input_hashes.check_result(reply.result)
                row_by_id = {row["id"]: row for row in reply.result["objects"]}
                rows += [row_by_id[object_id] for object_id in chunk]
        return rows

    async def run_study(
        self, study: JsonObject | PathLike, *, files: bool | None = None, progress: bool | None = None
    ) -> StudyResult:
        """Runs a study document, or the file that holds one."""
        document = study if isinstance(study, dict) else json.loads(Path(study).read_bytes())
        with track_progress(progress) as on_progress:
            request = create_request("study.run", {"study": document, "files": files}, None, on_progress)
            return StudyResult(await self._pool.send_with_failover(request))

    async def upload_model(
        self,
        path: PathLike,
        *,
        name: str | None = None,
        files: Iterable[PathLike] | PathLike = (),
        replace: bool = False,
    ) -> str:
        """Uploads a model, or a directory of models as one scene, to every server. Returns the scene's name.

        `files` are the model's other files, such as textures, or directories of them. The sidecar files of a GIS
        file, such as its .prj or .aux.xml, are always included.
        """
        query = {"name": name, "replace": "true" if replace else None}
        with prepare_model_files(path, convert_to_list(files)) as routes_by_path:
            upload = functools.partial(put_model, files=routes_by_path, query=query)
            name = await upload_to_all_servers(self._pool, upload, SCENE_UPLOAD)
        await self._check_scene(name)
        return name

    async def upload_weather(self, path: PathLike, *, replace: bool = False) -> str:
        """Uploads an EPW file to every server, and returns the name to pass as `weather`."""
        query = {"replace": "true" if replace else None}
        upload = functools.partial(put_file, route=f"weather/{Path(path).name}", path=Path(path), query=query)
        return await upload_to_all_servers(self._pool, upload, WEATHER_UPLOAD)

    async def _check_scene(self, name: str | None) -> None:
        """Raises if the scene cannot be read, and emits the importer's warnings. None is the default scene."""
        info = await self.call("scene.info", scene=name)
        emit_import_warnings(info["name"], info["report"] or {})

    async def _send_evaluation(self, params: JsonObject, payload: bytes | None, on_progress: ProgressCallback) -> Reply:
        request = create_request("sensors.evaluate", {"format": "npz", **params}, payload, on_progress)
        reply = await self._pool.send_with_failover(request)
        for message in reply.result.get("warnings", ()):
            emit_warning(message)
        return reply


@contextlib.asynccontextmanager
async def open_client(options: PoolOptions) -> AsyncIterator[AsyncClient]:
    pool = ConnectionPool(options)
    try:
        await pool.open()
        yield AsyncClient(pool)
    finally:
        await pool.close()


def connect_async(
    *urls: str, token: str | None = None, ca_file: PathLike | None = None, retry_seconds: float = 30
) -> contextlib.AbstractAsyncContextManager[AsyncClient]:
    """Connects to one or more servers that have the same scenes.

    The token is a URL's `#token=`, else `token`, else SHADECAST_TOKEN. A request waits up to `retry_seconds` for a
    server to return once all are down.
    """
    return open_client(PoolOptions([Endpoint.parse(url, token) for url in urls], ca_file, retry_seconds))


@contextlib.asynccontextmanager
async def serve_async(*models: PathLike, options: Sequence[PathLike] = ()) -> AsyncIterator[AsyncClient]:
    """Starts a private server for `models`, and connects to it. `options` are those of `shadecast serve`."""
    server = PrivateServer(models, convert_to_list(options))
    try:
        async with connect_async(
            await asyncio.to_thread(server.read_url), token=server.token, retry_seconds=0
        ) as client:
            client._pool.get_exit_error = server.get_exit_error
            if models:
                await client._check_scene(None)
            yield client
    finally:
        server.stop()  # not on a thread, since none can start while the interpreter exits
