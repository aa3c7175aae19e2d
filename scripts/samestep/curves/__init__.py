"""Analysis of training curves. No I/O, and no knowledge of any tracker."""
