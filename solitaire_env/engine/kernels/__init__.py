"""Compiled code that serves any game.

All modules but `arguments` and `hashing` are templates: see `solitaire_env.games.templates`.
"""
