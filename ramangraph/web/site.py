"""The pages' server, in threads of its own."""

import logging
import os
import secrets
import socket
from contextlib import ExitStack
from ipaddress import ip_address
from threading import Event, Thread
from typing import Self
from urllib.parse import quote, urlsplit

import uvicorn

from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.study import Study
from ramangraph.web.guard import Guard
from ramangraph.web.pages import application

USUAL_PORT = 8750
_SHORTEST_TOKEN, _SECONDS_BETWEEN_CHECKS = 16, 3
log = logging.getLogger("ramangraph")


class Site:
    """Serves a study's pages inside a `with` block. `link` logs in.

    Args:
        host: the address to listen on. Another than loopback needs a `public_url`.
        port: by default 8750 or, if that is taken, any.
        public_url: the origin at which a proxy serves the pages.
        seconds: the time limit of a query.
    """

    def __init__(
        self,
        study: Study,
        *,
        host: str = "127.0.0.1",
        port: int | None = None,
        public_url: str | None = None,
        seconds: float = 20,
    ) -> None:
        self._study, self._host, self._port, self._seconds = study, host, port, seconds
        self._public = _origin(public_url) if public_url else None
        if not (_is_loopback(host) or self._public):
            raise RamangraphError("To serve other machines, put the pages behind TLS and name that with --public-url.")
        self._token = os.environ.get("RAMANGRAPH_TOKEN") or secrets.token_urlsafe(24)
        if len(self._token) < _SHORTEST_TOKEN:
            raise RamangraphError(f"RAMANGRAPH_TOKEN needs at least {_SHORTEST_TOKEN} characters.")

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listener = stack.enter_context(self._listener())
            stack.enter_context(self._study).address()
            self.port, stop = listener.getsockname()[1], Event()
            local = [f"http://{name}:{self.port}" for name in ("127.0.0.1", "localhost", "[::1]")]
            self.origin = self._public or local[2 if ":" in self._host else 0]
            self.link = f"{self.origin}/?token={quote(self._token, safe='')}"
            guard = Guard(self._token, [self.origin, *local])
            app = application(self._study, self._study.reader(self._seconds), guard, f"{local[1]}/guide")
            # The access log would hold the token, and patients' ids.
            config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=5)
            server = uvicorn.Server(config)
            serving = Thread(target=server.run, args=([listener],))
            serving.start()
            stack.callback(serving.join)
            stack.callback(setattr, server, "should_exit", True)
            summarising = Thread(target=self._keep_summaries, args=(stop,), daemon=True)
            summarising.start()
            stack.callback(summarising.join, 5)  # a longer job is abandoned, which is safe
            stack.callback(stop.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def _listener(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        try:
            return socket.create_server((self._host, USUAL_PORT if self._port is None else self._port), family=family)
        except OSError as error:
            if self._port is not None or self._public:
                raise RamangraphError(f"The port cannot be used: {error.strerror}. Choose another --port.") from error
        return socket.create_server((self._host, 0), family=family)

    def _keep_summaries(self, stop: Event) -> None:
        """What has failed is tried again only when the study or its settings have changed."""
        reader, tried, said = self._study.reader(), None, ""
        while not stop.is_set():
            try:
                if reader.is_stale() and tried != (now := (reader.overview()["state"], self._study.settings)):
                    tried = now
                    self._study.summarise()
            except Exception as error:
                if said != (said := str(error)):
                    log.error("The patients' summaries are not up to date: %s", said)
            stop.wait(_SECONDS_BETWEEN_CHECKS)


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _origin(url: str) -> str:
    parts = urlsplit(url.lower())
    is_safe = parts.scheme == "https" or (parts.scheme == "http" and _is_loopback(parts.hostname or ""))
    if not (is_safe and parts.hostname) or parts.path.strip("/"):
        raise RamangraphError("--public-url must be https, with no path, as in https://raman.example.org")
    return f"{parts.scheme}://{parts.netloc.removesuffix(':443' if parts.scheme == 'https' else ':80')}"
