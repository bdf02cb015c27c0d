"""How many threads the operators use."""

from npuref import _core


def set_num_threads(count: int) -> None:
    """Sets the limit for the whole process; 0 restores OpenMP's default. Results do not depend on it."""
    _core.set_num_threads(count)


def get_num_threads() -> int:
    """The limit, which is 1 in a forked child."""
    return _core.num_threads()
