"""How many threads the operators use."""

import contextlib
from collections.abc import Iterator

from npuref import _core


def set_num_threads(count: int) -> None:
    """Sets the limit for the whole process; 0 restores OpenMP's default. Results do not depend on it."""
    _core.set_num_threads(count)


def get_num_threads() -> int:
    """The limit, which is 1 in a forked child."""
    return _core.num_threads()


@contextlib.contextmanager
def limited_threads(count: int | None) -> Iterator[None]:
    if count is None:
        yield
        return
    before = get_num_threads()
    set_num_threads(count)
    try:
        yield
    finally:
        set_num_threads(before)
