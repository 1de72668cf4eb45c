"""From arrays to an answer. A copy of this package travels inside each model, so imports stay relative."""
