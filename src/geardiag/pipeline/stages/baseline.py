"""Fit one of the baselines. Every kind of model is trained alike."""

from geardiag.pipeline.stages.train import run

__all__ = ["run"]
