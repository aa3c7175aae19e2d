"""Trackers and log files, read into `Run`s."""
