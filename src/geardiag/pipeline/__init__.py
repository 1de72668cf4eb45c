"""What puts the other packages to work: the stages, `init` and its templates, the search's loop, and promotion."""
