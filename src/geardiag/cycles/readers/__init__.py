"""Users' recordings: `ingest` reads a labelled set for training, `batch` reads files to diagnose."""
