"""The table of units, and what is worked out from it: merges, spellings and an index."""
