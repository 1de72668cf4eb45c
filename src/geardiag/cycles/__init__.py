"""The cycle table, and how files become one."""
