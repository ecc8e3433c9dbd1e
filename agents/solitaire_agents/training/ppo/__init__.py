"""Proximal policy optimisation with masks."""
