"""Text, tables and documents as people save them, within stated limits."""
