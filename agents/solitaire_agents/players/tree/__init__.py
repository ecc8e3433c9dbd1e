"""Tree search with a network: `tree_search`, and the agent that plays by it."""
