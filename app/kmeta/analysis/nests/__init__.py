"""Questions about loop nests: what their references reach, and which tiles hold that."""
