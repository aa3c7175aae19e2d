"""Results as Markdown, JSON, HTML, LaTeX and plots. Renderers compute nothing."""
