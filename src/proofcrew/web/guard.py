"""Who may talk to the dashboard: only the person who launched it, from its own pages."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from proofcrew.web.render import error_page, policy

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, since ssh may forward another one here


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


class Guard:
    """The token travels in the address. A cookie would also be sent to every other server on this host."""

    def __init__(self, app: ASGIApp, token: str, ticket: str) -> None:
        self._app, self._token = app, token
        # Good for the token, once. It opens the browser, whose command line other users can read.
        self._ticket = ticket
        self._headers = {
            "Content-Security-Policy": f"{policy(live=True)}; frame-ancestors 'none'",
            "Cache-Control": "no-store",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "X-DNS-Prefetch-Control": "off",
        }

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if not _LOOPBACK.fullmatch(host):
            why = "the dashboard answers only as 127.0.0.1 or localhost; open the address that `crew ui` printed"
        elif request.headers.get("origin", f"http://{host}") != f"http://{host}":
            why = "this request came from another site; open the address that `crew ui` printed"
        elif _same(request.query_params.get("token", ""), self._token):
            return None
        elif self._ticket and _same(request.query_params.get("ticket", ""), self._ticket):
            self._ticket = ""
            return RedirectResponse(f"/?token={self._token}", 303)
        else:
            why = "each launch has a new token; open the address that `crew ui` printed, with its token"
        return HTMLResponse(error_page("This address will not do", why), 403)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, with_headers)
