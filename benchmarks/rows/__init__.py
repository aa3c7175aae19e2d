"""One module a row. Each has `trial(folder, scale)`, a context manager that yields a `Trial`.

`folder` is the row's own and may still hold the input of an earlier run: see `harness.written`.
"""
