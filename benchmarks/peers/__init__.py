"""What runs in a peer's own interpreter, which has no cellhood."""
