"""Following each unit's wear over time."""
