"""The dashboard: an index, and a page for each project."""

from backend.server.dashboard.pages import dashboard

__all__ = ["dashboard"]
