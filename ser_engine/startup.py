"""Importing the scientific libraries is most of a short command's time. These make it cheaper."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def with_stack_room(action: Callable[[], object]) -> None:
    """Call `action` with room for its frames.

    CPython keeps frames in 16 kB chunks, and frees a chunk as soon as it is empty. A loop at a chunk's edge then maps
    and unmaps memory on every call: 34,000 times in one import of SciPy. One huge frame gets a chunk twice its size.
    """
    action()


with_stack_room.__code__ = with_stack_room.__code__.replace(co_stacksize=2**16)


@contextmanager
def collection_paused() -> Iterator[Callable[[], None]]:
    """No search for garbage until the function that this gives is called, and none ever among the objects till then."""

    def resume() -> None:
        if not gc.isenabled():
            gc.freeze()
            gc.enable()

    gc.disable()
    try:
        yield resume
    finally:
        resume()
