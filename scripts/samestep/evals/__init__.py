"""Evaluation outputs: read them, check that they can be compared, and compare them."""
