"""The result of one study."""

import errno
import os
import tempfile
from pathlib import Path
from typing import Any

from .connection import Reply
from .private_server import PathLike


class StudyResult(dict[str, Any]):
    """The figures and verdicts of `study.run`. `files` maps the name of each file of the report to its bytes."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply.result)
        self.files: dict[str, bytes] = {
            file["name"]: bytes(reply.payload[file["offset"] : file["offset"] + file["size"]])
            for file in self.pop("files", None) or ()
        }

    def save(self, output_directory: PathLike) -> Path:
        """Writes the files into a new directory, and returns its path. Raises FileExistsError if it exists."""
        path = Path(output_directory)
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
        path.parent.mkdir(parents=True, exist_ok=True)
        # An interrupt or a full disk must not leave a partial report under the final name.
        with tempfile.TemporaryDirectory(prefix=".shadecast-", dir=path.parent) as temporary_directory:
            staging_path = Path(temporary_directory, "study")  # unlike its parent, it has the default mode
            staging_path.mkdir()
            for name, data in self.files.items():
                (staging_path / Path(name).name).write_bytes(data)
            staging_path.rename(path)
        return path
