"""Fit the plant to a user's gear, from its drawings and some healthy recordings."""
