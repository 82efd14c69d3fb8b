"""Statistics, running sums and comparisons of whole arrays."""
