"""Scoring agents and the solver on many deals: reports, statistics and the shipped verdicts."""

from solitaire_env._shared.old_paths import old_names

__getattr__ = old_names(__name__)
