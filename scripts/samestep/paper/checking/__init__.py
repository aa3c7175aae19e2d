"""Match the numbers of a table to runs and metrics, and check them."""
