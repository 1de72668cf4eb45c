"""Frozen, typed settings that reject unknown keys."""
