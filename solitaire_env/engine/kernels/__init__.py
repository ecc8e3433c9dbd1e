"""Compiled code that serves any game.

All modules but `arguments`, `hashing` and `visits` are templates: see `solitaire_env.games.templates`.
"""
