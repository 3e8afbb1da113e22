"""What the R package calls when R is the host."""
