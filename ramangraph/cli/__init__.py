"""The command line. Commands call `Study`, and print what it returns."""

import logging
import signal
import sys
from io import TextIOWrapper
from typing import cast

from ramangraph.cli import asking, keeping  # noqa: F401  (they add their commands)
from ramangraph.cli.commands import app
from ramangraph.cli.printing import complain
from ramangraph.spectra.errors import RamangraphError


def main() -> None:
    # A service manager's stop unwinds like Ctrl-C, so the database is closed properly.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    logging.getLogger("neo4j").addHandler(logging.NullHandler())  # its errors are raised too, and explained
    try:
        app(prog_name="ramangraph")
    except (RamangraphError, OSError) as error:
        complain(f"Error: {error}")
        sys.exit(1)
