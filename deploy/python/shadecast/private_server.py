"""A `shadecast serve` child process on a free loopback port."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence

from .errors import ConnectionFailedError

PathLike = str | os.PathLike[str]

ERROR_LOG_PREFIX = "shadecast: error: "


class PrivateServer:
    """The server exits when its standard input closes, so it never outlives this process."""

    def __init__(self, models: Sequence[PathLike], options: Sequence[PathLike]) -> None:
        program = os.environ.get("SHADECAST_BINARY") or "shadecast"
        if not shutil.which(program):
            raise ConnectionFailedError(f"cannot find the program {program!r}; set SHADECAST_BINARY, or add it to PATH")
        self.token = secrets.token_hex(16)
        environment = {**os.environ, "SHADECAST_TOKEN": self.token}
        environment.pop("SHADECAST_VIEW_TOKEN", None)
        # A session of its own keeps Ctrl-C in a terminal or notebook from stopping the server.
        self._process = subprocess.Popen(
            [program, "serve", "--port", "0", "--until-eof", *options, "--", *models],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            text=True,
            errors="replace",
        )
        self._last_log_line = ""
        self._is_listening = False
        self._log_thread = threading.Thread(target=self._forward_log, daemon=True)
        self._log_thread.start()

    def read_url(self) -> str:
        """Blocks until the server is listening."""
        assert self._process.stdout
        if url := self._process.stdout.readline().strip():
            self._is_listening = True
            return url
        self._log_thread.join()
        raise ConnectionFailedError(f"the private server did not start: {self._last_log_line}")

    def get_exit_error(self) -> ConnectionFailedError | None:
        """Returns None while the process is running."""
        status = self._process.poll()
        if status is None:
            return None
        cause = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
        if status == -signal.SIGKILL:
            cause += ", which the kernel also sends when memory runs out"
        return ConnectionFailedError(f"the private server {cause}; call `serve` again to start another")

    def stop(self) -> None:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.close()
        self._process.terminate()  # a forked process may still hold the pipe
        self._process.wait()
        self._process.stdout.close()
        self._log_thread.join()

    def _forward_log(self) -> None:
        """Copies the log to sys.stderr, which a notebook shows, unlike the file descriptor."""
        assert self._process.stderr
        with self._process.stderr as log:
            for line in log:
                self._last_log_line = line.strip().removeprefix(ERROR_LOG_PREFIX)
                if self._is_listening or not line.startswith(ERROR_LOG_PREFIX):  # else `read_url` raises it
                    sys.stderr.write(line)
