"""Uploads over HTTP to one server."""

import contextlib
import glob
import json
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote, urlencode

import aiohttp
from yarl import URL

from .connection import Endpoint
from .errors import ConnectionFailedError, ModelError, ShadecastError, create_error
from .private_server import PathLike

Query = Mapping[str, str | None]

ABORT_TIMEOUT = aiohttp.ClientTimeout(total=5)
# By a model's extension: what follows its stem in the names of the files that the importer reads with it.
SIDECAR_SUFFIXES = {
    ".shp": (".shx", ".dbf", ".prj", ".cpg"),
    ".gpkg": (".gpkg-wal",),
    ".tif": (".tfw", ".tif.aux.xml", ".tif.msk"),
    ".tiff": (".tfw", ".tiff.aux.xml", ".tiff.msk"),
    ".asc": (".prj", ".asc.aux.xml", ".asc.msk"),
}


async def put_file(session: aiohttp.ClientSession, endpoint: Endpoint, route: str, path: Path, query: Query) -> str:
    """Returns the name that the server replies with, if any. Items of `query` that are None are omitted."""
    query_text = urlencode({key: value for key, value in query.items() if value is not None}, quote_via=quote)
    url = URL(f"{endpoint.url}/{quote(route)}?{query_text}".rstrip("?"), encoded=True)
    with path.open("rb") as file:
        try:
            async with session.put(url, data=file, headers=endpoint.headers, expect100=True) as response:
                body = await response.text()
        except aiohttp.ClientError as error:
            raise ConnectionFailedError(f"cannot upload {path} to {endpoint.url}: {error}") from None
    if response.content_type != "application/json" and not response.ok:
        raise ShadecastError(f"cannot upload {path}: {endpoint.url} replied {response.status} {response.reason}")
    result = json.loads(body or "{}")
    if not response.ok:
        raise create_error(result["error"]["code"], result["error"]["message"])
    return str(result.get("name", ""))


def list_visible_files(directory: Path) -> list[Path]:
    """Recursive. Unlike Path.rglob, glob skips hidden files and directories, such as .git."""
    paths = (directory / name for name in glob.iglob("**", root_dir=directory, recursive=True))
    return sorted(filter(Path.is_file, paths))


def list_sidecar_files(path: Path) -> list[Path]:
    """A GIS file does not name these, and may give other heights or positions without them."""
    names = {(path.stem + suffix).lower() for suffix in SIDECAR_SUFFIXES.get(path.suffix.lower(), ())}
    return sorted(other for other in path.parent.iterdir() if other.name.lower() in names) if names else []


def list_model_files(model_path: Path, other_paths: Iterable[PathLike]) -> dict[Path, str]:
    """Maps each file to its path below their common directory, the model first. Directories are expanded."""
    paths = [model_path, *list_sidecar_files(model_path)]
    for path in (Path(os.path.abspath(other_path)) for other_path in other_paths):
        paths += list_visible_files(path) if path.is_dir() else [path, *list_sidecar_files(path)]
    root = os.path.commonpath([path.parent for path in paths])
    routes_by_path = {path: path.relative_to(root).as_posix() for path in paths}
    for path, route in routes_by_path.items():
        if route.encode(errors="replace").decode() != route:
            raise ValueError(f"cannot upload {os.fsencode(path)!r}: its name is not UTF-8; rename it")
    return routes_by_path


@contextlib.contextmanager
def prepare_model_files(model_path: PathLike, other_paths: Iterable[PathLike]) -> Iterator[dict[Path, str]]:
    """Like `list_model_files`. For a directory, the model is a temporary scene file that has it as its layer."""
    path = Path(os.path.abspath(model_path))
    if not path.is_dir():
        yield list_model_files(path, other_paths)
        return
    (_, scene_route), *other_files = list_model_files(Path(f"{path}.scene.json"), [path, *other_paths]).items()
    if not other_files:
        raise ValueError(f"the directory {model_path} has no files to upload")
    with tempfile.NamedTemporaryFile("w") as scene_file:
        json.dump({"version": 1, "layers": {"model": {"model": path.name}}}, scene_file)
        scene_file.flush()
        yield dict([(Path(scene_file.name), scene_route), *other_files])


async def put_model(session: aiohttp.ClientSession, endpoint: Endpoint, files: Mapping[Path, str], query: Query) -> str:
    """`files` is the result of `prepare_model_files`."""
    (model_path, model_route), *other_files = files.items()
    if not other_files:
        try:
            return await put_file(session, endpoint, f"scenes/{model_route}", model_path, query)
        except ModelError as error:
            error.add_note(f"only {model_route} was uploaded; pass any files that it references as `files`")
            raise
    model_path.stat()  # raises for a missing model before its other files are sent
    upload_id = secrets.token_hex(16)
    try:
        for path, route in other_files:
            await put_file(session, endpoint, f"uploads/{upload_id}/{route}", path, {})
        return await put_file(session, endpoint, f"scenes/{model_route}", model_path, {**query, "upload": upload_id})
    except BaseException:  # includes cancellation
        # The server would count the staged files against its quota for hours.
        with contextlib.suppress(aiohttp.ClientError, TimeoutError):
            url = f"{endpoint.url}/uploads/{upload_id}"
            (await session.delete(url, headers=endpoint.headers, timeout=ABORT_TIMEOUT)).close()
        raise
