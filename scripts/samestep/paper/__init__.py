"""Papers and rebuttals: their tables against the logs, and which ablations to show."""
