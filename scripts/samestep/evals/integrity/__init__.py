"""Whether two evaluations can be compared. What cannot be checked is unknown, never passed."""
