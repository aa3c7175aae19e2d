"""Results as a table for a paper, a rebuttal or a spreadsheet."""
