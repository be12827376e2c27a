"""Call jobs at the times that cron expressions give."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from threading import Event

from cronsim import CronSim

from ramangraph.spectra.errors import RamangraphError

log = logging.getLogger("ramangraph")


def keep_schedule(cron: Callable[[], Mapping[str, str]], call: Callable[[list[str]], None], stop: Event) -> None:
    """Until `stop` is set, call with the names that have come due. Times missed during a call are made up once.

    `cron` is asked afresh each second, so an edited schedule needs no restart.
    """
    since = datetime.now()
    while not stop.wait(1):
        now = datetime.now()
        due = [name for name, expression in cron().items() if next(CronSim(expression, since), datetime.max) <= now]
        since = max(since, now)  # when the clocks go back, an hour's jobs do not run twice
        if due:
            call(due)


def serve(cron: Callable[[], Mapping[str, str]], run: Callable[..., list[str]], stop: Event) -> None:
    """Neither a failed job nor a half-edited study.toml ends the schedule."""
    known = cron()

    def latest() -> Mapping[str, str]:
        nonlocal known
        with suppress(RamangraphError):
            known = cron()
        return known

    def call(jobs: list[str]) -> None:
        try:
            log.info("Ran: %s", ", ".join(run(*jobs)) or "nothing was stale")
        except Exception as error:  # its Run node has the error, and the next time may go better
            log.error("%s", error)

    keep_schedule(latest, call, stop)
