"""The thin fronts that users call."""
