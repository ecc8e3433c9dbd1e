"""Trainers, their settings, run folders and logs."""
