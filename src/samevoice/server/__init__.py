"""The HTTP service and its web page."""

from samevoice.server.app import create_app
from samevoice.server.limits import Limits

__all__ = ["Limits", "create_app"]
