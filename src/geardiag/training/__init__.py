"""From cycles to fitted networks and baselines, and the search over their shapes."""
