"""How a long-lived process collects its garbage, and reuses what that frees."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Have all threads allocate from one heap. Call it before any thread starts.

    glibc gives each thread its own, and each then keeps the most that the embedder ever needed on that thread.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


@contextmanager
def uncollected_imports() -> Iterator[None]:
    """Imports leave next to no garbage. Looking through them slows the start and the exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        # At Python's default, the collector takes a twelfth of a burst.
        # The older generations must then come round sooner, or dead turns pile up in them.
        gc.set_threshold(20_000, 5, 1)
        gc.enable()
