"""The clinicians' pages."""

from ramangraph.web.site import Site

__all__ = ["Site"]
