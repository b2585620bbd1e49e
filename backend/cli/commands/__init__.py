"""One module per command. Each has a help `PANEL` and a `command` that imports heavy code when called."""
