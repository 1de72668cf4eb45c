"""From cycles to fitted, calibrated and scored models."""
