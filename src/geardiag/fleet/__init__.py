"""A fleet's recordings: what becomes of each cycle, and how each unit wears over time."""
