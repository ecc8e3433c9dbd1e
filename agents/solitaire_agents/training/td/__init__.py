"""TD(λ) learning of a value network."""
