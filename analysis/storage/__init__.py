"""What users make and must keep: annotations, large selections and uploads. Unlike the cache, it is not disposable."""
