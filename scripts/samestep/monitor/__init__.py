"""Watching runs while they train: machine probes, saved state and notifications."""
