"""`Study`, and how users' frames and columns are read."""
