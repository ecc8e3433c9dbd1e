"""Helpers that both packages use and that have nothing to do with cards: checks, files and old import paths."""
