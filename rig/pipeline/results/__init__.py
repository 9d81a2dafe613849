"""From points to results, and results on disk."""
