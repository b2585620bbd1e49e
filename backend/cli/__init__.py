"""The relloop command."""
