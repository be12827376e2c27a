"""The server's settings and password. Neo4j's own defaults are unsafe for patient data."""

import hashlib
import os
import re
import secrets
from pathlib import Path

import psutil

from ramangraph.spectra.errors import RamangraphError

USER = "neo4j"
HOST = "127.0.0.1"


def write_config(home: Path, jars: Path, bolt_port: int, http_port: int) -> None:
    browser_policy = (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self' data:; "
        f"connect-src 'self' ws://{HOST}:{bolt_port} http://localhost:*; frame-ancestors 'none'; form-action 'self'"
    )
    settings = {
        "server.directories.plugins": (jars / "plugins").as_posix(),
        "dbms.security.procedures.unrestricted": "gds.*",
        "server.memory.pagecache.size": min(2**30, psutil.virtual_memory().total // 8),
        # Only this machine, and nothing leaves it.
        "server.default_listen_address": HOST,
        "server.default_advertised_address": HOST,
        "server.bolt.listen_address": f":{bolt_port}",
        "server.bolt.advertised_address": f":{bolt_port}",
        "server.http.listen_address": f":{http_port}",
        "server.http.advertised_address": f":{http_port}",
        "server.http_enabled_modules": "BROWSER",
        "dbms.security.auth_enabled": "true",
        "dbms.usage_report.enabled": "false",
        "client.allow_telemetry": "false",
        "browser.remote_content_hostname_whitelist": "localhost",  # for the guide; Browser plays none from a number
        "dbms.security.http_static_content_security_policy_header": browser_policy,
        # LOAD CSV would otherwise read any file, or send query results to any address.
        "dbms.security.allow_csv_import_from_file_urls": "false",
        "internal.dbms.cypher_ip_blocklist": "0.0.0.0/0,::/0",
        # Frequent checkpoints keep the logs small and the recovery after a crash short.
        "db.checkpoint": "VOLUME",
        "db.checkpoint.interval.volume": "250M",
        "db.checkpoint.iops.limit": "-1",
        "db.tx_log.rotation.retention_policy": "keep_none",
        "db.tx_log.rotation.size": "32M",
        "db.tx_log.preallocate": "false",
        # Records of 512 bytes in place of 128: a quarter as many for spectra, and one for an embedding.
        "internal.dbms.block_size.array_properties": 504,
        "internal.dbms.bolt.netty_server_shutdown_quiet_period": "0",
    }
    (home / "conf").mkdir(exist_ok=True)
    lines = "".join(f"{name}={value}\n" for name, value in settings.items())
    (home / "conf/neo4j.conf").write_text(lines, encoding="utf-8")


def password(home: Path) -> str:
    """The study's password, made on first use. Only the owner can read it, and no process is given it."""
    file, initial = home / "password", home / "data/dbms/auth.ini"
    if not file.exists():
        _write_privately(file, secrets.token_urlsafe(24))
    secret = file.read_text().strip()
    if not initial.exists():
        salt = secrets.token_bytes(32)
        digest = salt + secret.encode()
        for _ in range(1024):
            digest = hashlib.sha256(digest).digest()
        # What `neo4j-admin dbms set-initial-password` writes, without a second JVM or a password in its arguments.
        initial.parent.mkdir(parents=True, exist_ok=True)
        _write_privately(initial, f"{USER}:SHA-256,{digest.hex()},{salt.hex()},1024:\n")
    return secret


def _write_privately(file: Path, text: str) -> None:
    draft = file.with_suffix(".new")
    draft.touch(0o600)
    draft.write_text(text)
    draft.replace(file)


def heap() -> str:
    """For -Xmx."""
    given = os.environ.get("RAMANGRAPH_HEAP", "").strip().lower().removesuffix("b").replace(" ", "")
    if given and not re.fullmatch(r"[1-9]\d*[mg]", given):
        raise RamangraphError(f"RAMANGRAPH_HEAP must be a size such as 800m or 6g, not {given!r}.")
    return given or f"{min(4096, int(0.3 * psutil.virtual_memory().total) >> 20)}m"
