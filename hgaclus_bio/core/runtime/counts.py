"""Check an option that counts something."""

from numbers import Integral


def check_count(name: str, value: object) -> int:
    """Return the option `name` as an int, or raise ValueError unless it is a positive integer."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}.")
    return int(value)
