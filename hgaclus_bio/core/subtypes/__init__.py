"""Subtypes."""
