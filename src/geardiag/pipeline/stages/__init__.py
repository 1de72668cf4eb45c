"""One thin module for each DVC stage, whose `run` reads, calls and writes. `geardiag stage NAME` starts it."""
