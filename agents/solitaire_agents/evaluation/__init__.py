"""Scoring agents and the solver on many deals: reports, statistics and the shipped verdicts."""
