"""The Optuna search over the shapes, options and learning rates of networks."""
