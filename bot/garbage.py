"""Keeps Python's garbage collector from walking all that a long-lived process imports."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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
