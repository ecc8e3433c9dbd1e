"""Proximal policy optimisation with masks."""

from solitaire_env._shared.old_paths import old_names

__getattr__ = old_names(__name__)
