"""Compare ML runs at the same step.

The Stop hook imports this package on a bare Python 3.9, so nothing is imported until it is used.
"""

__version__ = "0.1.0"
