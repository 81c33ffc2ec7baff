"""Results in, layout and figures out: pure functions without I/O."""
