"""What a stored policy may be. It needs no torch, so the command line can check settings quickly."""

#: The file in a run's folder that holds the weights.
WEIGHTS = "policy.safetensors"
POLICIES = ("cards", "mlp")
#: The kind of network that only DQN trains.
SHARED_MLP = "shared_mlp"
#: The default size of a network, and the largest.
WIDTH, LAYERS = 64, 2
MOST_WIDTH, MOST_LAYERS = 1024, 8
