"""Network addresses, which may hold secrets."""

import re

# One letter would be a Windows drive.
_ADDRESS = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+://)([^/?#]*)(.*)", re.DOTALL)
_HOST_AND_PORT = re.compile(r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]+)?")


def is_address(source: object) -> bool:
    return isinstance(source, str) and _ADDRESS.match(source) is not None


def public_name(address: str) -> str:
    """The scheme, host and port. Cameras take passwords and keys in every other part.

    An unescaped password may hold any of `@/?#`. Where that leaves the host in doubt, it is left out too.
    """
    match = _ADDRESS.match(address)
    assert match is not None
    scheme, authority, rest = match.groups()
    host = authority.rpartition("@")[2]
    is_certain = "@" not in rest and _HOST_AND_PORT.fullmatch(host)
    return scheme.lower() + (host if is_certain else "")
