"""Imitation of a teacher, on the positions that the pupil itself reaches."""
