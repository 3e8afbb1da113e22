"""Neural networks, trained by PyTorch."""
