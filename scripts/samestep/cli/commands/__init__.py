"""One thin module a command. Each defines `command`."""
