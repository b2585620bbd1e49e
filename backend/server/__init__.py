"""The ML backend protocol and the dashboard."""
