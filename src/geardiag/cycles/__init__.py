"""The cycle table, made from simulated or recorded cycles, and its splits and folds."""
