"""Who may see the pages: the right Host, the right Origin, and the login token."""

import hashlib
import hmac
from collections.abc import Awaitable, Callable
from urllib.parse import urlencode, urlsplit

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from ramangraph.web.rendering import page

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_LARGEST_FORM = 100_000


class Guard:
    """The first of the `origins` is the one that users are sent to."""

    def __init__(self, token: str, origins: list[str]) -> None:
        self._token, self._origins = token, {urlsplit(origin).netloc: origin for origin in reversed(origins)}
        # Cookies ignore ports, so two studies on one machine need two names.
        self._cookie = f"ramangraph-{urlsplit(origins[-1]).port}"
        self._pass = hmac.new(token.encode(), b"session", hashlib.sha256).hexdigest()

    async def __call__(self, request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = self._refusal(request) or await answer(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def logged_in(self, request: Request, token: str, destination: str) -> Response:
        if not hmac.compare_digest(token.strip().encode(), self._token.encode()):
            return page("login.html", 401, destination=destination, is_wrong=True)
        origin = self._origins[request.headers["host"].lower()]
        response = RedirectResponse(f"{origin}/{destination.lstrip('/')}", 303)
        response.set_cookie(self._cookie, self._pass, httponly=True, secure=origin.startswith("https"))
        return response

    def logged_out(self) -> Response:
        response = RedirectResponse("/", 303)
        response.delete_cookie(self._cookie)
        return response

    def _refusal(self, request: Request) -> Response | None:
        if not (origin := self._origins.get(request.headers.get("host", "").lower())):
            return PlainTextResponse("This host name is not served. See --public-url.", 400)
        path, is_read = request.scope["path"], request.method in ("GET", "HEAD")
        if path in ("/guide", "/health") or path.startswith("/static/"):  # these hold nothing of the study
            return None
        if request.headers.get("origin", origin if is_read else None) != origin:
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if not is_read and int(request.headers.get("content-length", _LARGEST_FORM)) >= _LARGEST_FORM:
            return PlainTextResponse("The form is too large.", 413)
        query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        destination = (f"{path}?{query}" if query else path) if is_read else "/"
        if is_read and "token" in request.query_params:
            return self.logged_in(request, request.query_params["token"], destination)
        if path == "/login" or hmac.compare_digest(request.cookies.get(self._cookie, "").encode(), self._pass.encode()):
            return None
        return page("login.html", 401, destination=destination, is_wrong=False)
