"""Input that is acted on as it comes: readers pass on what they have when it runs dry."""

import io
import select
from time import monotonic
from typing import Any

# In seconds. A fast pipe still fills a block within it, and a person does not notice it.
PATIENCE = 0.005


class Live:
    """Marks a path or an open file. Where its blocks are cut then depends on timing."""

    def __init__(self, file: Any) -> None:
        self.file = file


class LiveStream:
    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream, self._patience = stream, PATIENCE

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def read1(self, size: int) -> bytes:
        if self._patience <= 0:
            self._patience = PATIENCE
        return self._stream.read1(size)

    def is_dry(self) -> bool:
        """Short waits add up, or a steady trickle would hold a block back for long."""
        if self._patience > 0:
            began = monotonic()
            if select.select([self._stream], [], [], 0)[0]:
                return False
            ready = select.select([self._stream], [], [], self._patience)[0]
            self._patience = self._patience - (monotonic() - began) if ready else 0
        return self._patience <= 0


def is_dry(stream: object) -> bool:
    return isinstance(stream, LiveStream) and stream.is_dry()
