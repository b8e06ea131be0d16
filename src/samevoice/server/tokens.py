"""Tokens, the scopes that each allows, and how a connection presents one."""

import base64
import re
import secrets
from collections.abc import Collection, Mapping
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from samevoice.errors import SamevoiceError

IDENTIFY, ENROL, ADMINISTER = SCOPES = "identify", "enrol", "administer"
# A browser cannot set a header on a WebSocket, and an address ends up in logs. So it offers two
# subprotocols: this one, which the server chooses, and one that is the prefix and the token in base64url.
SUBPROTOCOL = "samevoice"
_BEARER_PREFIX = "bearer."

TokensLike = str | Mapping[str, Collection[str]]


class Tokens:
    """A lone token allows everything, and so does the scope `administer`."""

    def __init__(self, given: TokensLike) -> None:
        self._scopes: dict[bytes, frozenset[str]] = {}
        # No message quotes its input: any part of a mistyped setting may be a secret.
        for token, scopes in ({given: SCOPES} if isinstance(given, str) else given).items():
            if not re.fullmatch(r"[\w.~+/=-]+", token, re.ASCII):
                raise SamevoiceError("a token is made of letters, digits and the signs - . _ ~ + / =")
            named = {scopes} if isinstance(scopes, str) else set(scopes)
            if not named.issubset(SCOPES):
                raise SamevoiceError(f"a token has an unknown scope; choose from {', '.join(SCOPES)}")
            self._scopes[token.encode()] = frozenset(SCOPES if ADMINISTER in named else named)

    def scopes_of(self, connection: HTTPConnection) -> frozenset[str]:
        presented = _presented(connection)
        found = [scopes for token, scopes in self._scopes.items() if secrets.compare_digest(presented, token)]
        if not found:
            raise HTTPException(401, "the token is missing or wrong", {"WWW-Authenticate": "Bearer"})
        return found[0]


def require(scope: str | None, granted: Collection[str]) -> None:
    if scope is not None and scope not in granted:
        challenge = f'Bearer error="insufficient_scope", scope="{scope}"'
        raise HTTPException(
            403, f"this needs a token with the scope {scope}", {"WWW-Authenticate": challenge}
        )


def parse_tokens(text: str) -> dict[str, list[str]]:
    """Entries such as `TOKEN:identify,enrol`, with spaces between them."""
    tokens: dict[str, list[str]] = {}
    for entry in text.split():
        token, colon, scopes = entry.partition(":")
        if not colon or token in tokens or scopes.endswith(","):
            raise SamevoiceError(
                "$SAMEVOICE_TOKENS takes each token once, as in 'TOKEN:identify OTHER:identify,enrol'"
            )
        tokens[token] = scopes.split(",") if scopes else []
    return tokens


def _presented(connection: HTTPConnection) -> bytes:
    for offered in connection.scope.get("subprotocols", ()):
        if offered.startswith(_BEARER_PREFIX):
            with suppress(ValueError):
                return base64.urlsafe_b64decode(offered.removeprefix(_BEARER_PREFIX) + "==")
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.encode("latin-1") if scheme.lower() == "bearer" else b""
