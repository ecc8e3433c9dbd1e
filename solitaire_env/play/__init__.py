"""`Game` and `States`, with move notation, positions and saved games."""
