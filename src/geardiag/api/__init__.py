"""The Python calls, which the package's top exports and the commands use."""
