"""Background jobs on warm workers, with their results kept on disk."""
