"""Statistics of per-row scores, with their intervals and curves."""
