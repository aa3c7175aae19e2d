"""How often the Stop hook is right, and what it costs. docs/hook.md has the figures."""
