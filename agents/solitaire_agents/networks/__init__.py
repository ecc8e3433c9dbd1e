"""Torch networks, and the files that hold weights."""
