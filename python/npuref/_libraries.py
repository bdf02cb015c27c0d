"""Loads the C++ core; if a system library is missing, says how to install it."""

import re

# Debian's package and conda-forge's, by the start of the library's name.
_PACKAGES = {
    "libfmt": ("libfmt-dev", "fmt"),
    "libgomp": ("libgomp1", "libgomp"),
    "libhwy": ("libhwy-dev", "libhwy"),
    "libpugixml": ("libpugixml-dev", "pugixml"),
    "libzip": ("libzip-dev", "libzip"),
}


def explain(failure: str) -> str:
    missing = re.match(r"(\w+)\.so\S*(?=: cannot open shared object file)", failure)
    if not missing or missing[1] not in _PACKAGES:
        return failure
    apt, conda = _PACKAGES[missing[1]]
    return (
        f"npuref needs the system library {missing[0]}. Install it with `sudo apt-get install {apt}` or "
        f"`conda install -c conda-forge {conda}`; if that gives another version, install npuref from source."
    )


try:
    import npuref._core  # noqa: F401
except ImportError as error:
    raise ImportError(explain(str(error))) from error
