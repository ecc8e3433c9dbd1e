"""Helpers that both packages use and that have nothing to do with cards: checks of arguments, and files."""
