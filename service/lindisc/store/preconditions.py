"""Writes that are wanted only if a name is free, or only if it is taken."""

from lindisc.errors import PreconditionFailed, quoted


def check_existence(kind: str, name: str, exists: bool, must_exist: bool | None) -> None:
    if must_exist not in (None, exists):
        state = "exists already, and If-None-Match" if exists else "does not exist, and If-Match"
        raise PreconditionFailed("precondition_failed", f"The {kind} {quoted(name)} {state} forbids this request.")
