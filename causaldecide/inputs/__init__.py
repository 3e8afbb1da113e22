"""How `Study` and the other entry points read users' frames and columns."""
