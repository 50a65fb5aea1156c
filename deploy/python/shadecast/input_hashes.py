"""Detects a scene or weather file that changes between the requests of one operation."""

from .connection import JsonObject
from .errors import InputChangedError


class InputHashes:
    """Holds the first hash that a result gave for each input."""

    def __init__(self) -> None:
        self._hash_by_label: dict[str, str] = {}

    def check_result(self, result: JsonObject) -> None:
        """Raises if `result` comes from another version of an input than an earlier result."""
        for label, content_hash in result.get("input_hashes", {}).items():
            if self._hash_by_label.setdefault(label, content_hash) != content_hash:
                raise InputChangedError(f"the {label} changed during the call, or differs between the servers")
