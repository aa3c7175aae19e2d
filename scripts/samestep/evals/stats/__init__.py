"""Statistics on arrays. Nothing here knows about files, formats or wording."""
