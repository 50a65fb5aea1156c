"""The result of one capture."""

import functools
import html
import io
import secrets
from base64 import b64encode
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike
from PIL import Image

from .arrays import Array, decode_npy, split_npz
from .connection import JsonObject, Reply
from .private_server import PathLike

SIGNATURES = {b"\xff\xd8": "jpeg", b"\x89P": "png", b"\x93N": "npy", b"PK": "npz"}
ARRAY_FORMATS = ("npy", "npz")


def convert_to_image(output: str, array: Array) -> Image.Image:
    """Makes a preview: colors as they are, normals and object indices as false color, and other numbers as gray."""
    if array.dtype == np.uint8:
        pixels = array
    elif array.dtype.kind == "u":
        pixels = array[..., None] * np.array([97, 57, 181], array.dtype) % 256
    elif array.ndim == 3:
        pixels = np.nan_to_num(127.5 * (array + 1))
    else:
        finite_values = array[np.isfinite(array)]
        # The depth of a few pixels at the horizon would leave the rest black.
        maximum = np.percentile(finite_values, 80 if output == "depth" else 100) if finite_values.size else 0
        pixels = np.nan_to_num(255 * array / (maximum or 1), posinf=255).clip(0, 255)
    return Image.fromarray(pixels.astype(np.uint8))


class Frame(Mapping[str, Array]):
    """Maps each output's name to its array, which is decoded on first use.

    `data` holds the file in `format`. `view` is the complete view, `resolved` what the server worked out, and
    `stats` the timings. The arrays of NPY and NPZ are writable views of `data`.
    """

    def __init__(self, reply: Reply) -> None:
        self.data = memoryview(reply.payload)
        self.format = SIGNATURES[bytes(self.data[:2])]
        self.view: JsonObject = reply.result["view"]
        self.resolved: JsonObject = reply.result["resolved"]
        self.stats: JsonObject = reply.result["stats"]
        self._files = split_npz(self.data) if self.format == "npz" else {self.view["output"]: self.data}
        self._arrays: dict[str, Array] = {}

    def __getitem__(self, output: str) -> Array:
        if output not in self._files:
            raise KeyError(
                f"the frame has no output {output!r}, only {', '.join(self._files)}; see `outputs` of capture"
            )
        if output not in self._arrays:
            file = self._files[output]
            is_array = self.format in ARRAY_FORMATS
            self._arrays[output] = decode_npy(file) if is_array else np.array(Image.open(io.BytesIO(file)))
        return self._arrays[output]

    def __contains__(self, output: object) -> bool:
        return output in self._files

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        """Lets NumPy and Matplotlib take a frame of one output as its array."""
        if len(self) > 1:
            raise TypeError(
                f"the frame has the outputs {', '.join(self)}; select one, as in frame[{next(iter(self))!r}]"
            )
        array = np.asarray(next(iter(self.values())), dtype)
        return array.copy() if copy else array

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frame) and self.data == other.data

    def __reduce__(self) -> tuple[type["Frame"], tuple[Reply]]:
        result = {"view": self.view, "resolved": self.resolved, "stats": self.stats}
        return Frame, (Reply(result, bytearray(self.data)),)

    @functools.cached_property
    def intrinsics(self) -> Array:
        """3 x 3, in OpenCV's convention. The first pixel's center is (0.5, 0.5)."""
        return np.array(self.resolved["camera"]["intrinsics"], np.float64)

    @functools.cached_property
    def world_from_camera(self) -> Array:
        """4 x 4, from OpenCV's camera axes: x right, y down, z forward."""
        return np.array(self.resolved["camera"]["world_from_camera"], np.float64)

    def unproject_depth(self) -> Array:
        """Returns each pixel's world position as float64 (height, width, 3), with NaN for sky. Needs `depth`.

        The points are on the surfaces as drawn. In a large scene those are simplified, unless `lod.error` is 0.
        """
        if self.format not in ARRAY_FORMATS:
            raise ValueError(f"a frame of format {self.format} has no depth in metres; capture with outputs=['depth']")
        depth = self["depth"].astype(np.float64)
        depth[~np.isfinite(depth)] = np.nan
        rows, columns = np.indices(depth.shape) + 0.5
        points: Array = np.stack([columns, rows, np.ones_like(depth)], axis=-1) @ np.linalg.inv(self.intrinsics).T
        if self.resolved["camera"]["projection"] == "perspective":
            points *= depth[..., None]
        points[..., 2] = depth
        world_points: Array = points @ self.world_from_camera[:3, :3].T + self.world_from_camera[:3, 3]
        return world_points

    def save(self, path: PathLike) -> None:
        """Writes the file, with any changes to the arrays of NPY or NPZ. The extension must match `format`.

        An interrupt or a full disk leaves `path` as it was.
        """
        if Path(path).suffix.lower().replace("jpg", "jpeg") != "." + self.format:
            raise ValueError(f"cannot save a frame of format {self.format} as {path}; pass `format` to capture")
        destination = Path(path).resolve()
        temporary_path = destination.with_name(f".shadecast-{secrets.token_hex(8)}.part")
        try:
            with temporary_path.open("xb") as file:
                if self.format == "npz" and self._arrays:
                    np.savez(file, **self)  # computes the checksums again
                else:
                    file.write(self.data)
            temporary_path.replace(destination)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None
        finally:
            temporary_path.unlink(missing_ok=True)

    def __repr__(self) -> str:
        image = self.view["image"]
        return f"<Frame {image['width']}x{image['height']} {self.format}: {', '.join(self)}>"

    def _repr_html_(self) -> str:
        figures = []
        for output in self:
            stream = io.BytesIO()
            convert_to_image(output, self[output]).save(stream, "png", compress_level=1)
            figures.append(
                f'<figure style="display:inline-block;margin:4px"><figcaption>{html.escape(output)}</figcaption>'
                f'<img src="data:image/png;base64,{b64encode(stream.getvalue()).decode()}"></figure>'
            )
        return "".join(figures)
