"""Deep Q-learning with masks."""
