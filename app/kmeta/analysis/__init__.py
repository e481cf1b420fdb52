"""Questions answered on layouts and loop nests. Nothing here knows a kind."""
