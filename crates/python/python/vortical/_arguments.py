"""The forms in which arguments may come."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

Location = str | os.PathLike[str]
StorageOptions = Mapping[str, str | int | bool] | None


def location(path: Location) -> str:
    """A URL as it is, or a local path with `~` expanded."""
    return os.path.expanduser(os.fsdecode(path))


def storage(options: StorageOptions) -> dict[str, str]:
    """Object store settings, which are all text."""
    return {
        key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in (options or {}).items()
    }


def names(given: str | Iterable[str]) -> list[str]:
    """One name or several."""
    return [given] if isinstance(given, str) else list(given)


def count(name: str, value: int | None) -> int | None:
    """Refuses a negative number, for which the conversion to Rust would raise a bare `OverflowError`."""
    if value is not None and value < 0:
        raise ValueError(f"{name} must not be negative, but is {value}")
    return value
