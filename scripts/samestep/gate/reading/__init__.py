"""From Markdown to passages: sentences and table rows, with their values and positions."""
