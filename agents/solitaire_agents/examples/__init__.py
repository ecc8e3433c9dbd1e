"""Whole programs that train with other libraries than Stable-Baselines3."""
