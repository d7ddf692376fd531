"""Who may do what: keys, or on a server without keys, no page of another site."""

import ipaddress
from enum import IntEnum
from functools import lru_cache

from lindisc.errors import Forbidden, Unauthorized, quoted
from lindisc.settings import Settings
from lindisc.store.database import Database
from lindisc.store.keys import digest, stored_digests


class Access(IntEnum):
    OPEN = 0
    SCORE = 1
    READ = 2
    WRITE = 3
    """Needs the same key as READ, and a server that is not read-only."""


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def needs_generated_key(settings: Settings) -> bool:
    exposed = not is_loopback(settings.host) or settings.scoring_key is not None
    return exposed and not settings.no_auth and settings.api_key is None


class Gate:
    def __init__(self, settings: Settings, database: Database) -> None:
        # Keys are looked up by digest, so the time that a look-up takes says nothing about them.
        self._grants = dict.fromkeys(stored_digests(database) if needs_generated_key(settings) else (), Access.WRITE)
        for key, access in ((settings.scoring_key, Access.SCORE), (settings.api_key, Access.WRITE)):
            if key is not None:
                self._grants[digest(key.encode())] = access
        self._keyless = not self._grants and not needs_generated_key(settings)
        self._hosts = {_host_name(name.strip().encode()) for name in settings.allowed_hosts.split(",") if name.strip()}
        self._origins = {origin.encode() for origin in settings.cors_origin}
        self._any_host = not self._hosts and not is_loopback(settings.host)

    def grant(self, headers: dict[bytes, bytes]) -> Access:
        if self._keyless:
            self._refuse_other_sites(headers.get(b"host"), headers.get(b"origin"))
            return Access.WRITE
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        return self._grants.get(digest(key.strip()), Access.OPEN) if scheme.lower() == b"bearer" else Access.OPEN

    def _refuse_other_sites(self, host: bytes | None, origin: bytes | None) -> None:
        """Any page can make a browser call this machine, or give its own name this address. It cannot know a key."""
        if host is not None and not self._any_host:
            name = _host_name(host)
            if not is_loopback(name) and name not in self._hosts:
                raise Forbidden("foreign_host", f"This server does not answer to {quoted(name)}. See --allowed-hosts.")
        if origin is not None and origin not in self._origins:
            site = origin.partition(b"://")[2]
            if site != host and _host_name(site) not in self._hosts:
                raise Forbidden(
                    "foreign_origin", "Requests made by another site's page are refused. See --cors-origin."
                )


@lru_cache(maxsize=64)
def _host_name(host: bytes) -> str:
    text = host.decode("latin-1").lower()
    return text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]


def refusal(granted: Access) -> Exception:
    if granted is Access.OPEN:
        return Unauthorized("unauthorized", "Send a valid key in the header Authorization: Bearer KEY.")
    return Forbidden("scoring_key", "This key may only score.")
