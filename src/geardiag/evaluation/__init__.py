"""Calibrate, score, package and gate trained models."""
