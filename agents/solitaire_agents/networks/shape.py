"""What a stored policy may be. It needs no torch, so the command line can check settings quickly."""

#: The file in a run's folder that holds the weights.
WEIGHTS = "policy.safetensors"
#: The built-in policies, by the names that files hold: `CardPolicy`, SB3's `MlpPolicy`, and `TokenPolicy`.
POLICIES = ("cards", "mlp", "tokens")
#: What users call `CardPolicy`. Its stored name also works, but is easily taken for `observation="cards"`.
PILES = "piles"
#: The kind of network that only DQN trains.
SHARED_MLP = "shared_mlp"
#: The default size of a network, and the largest.
WIDTH = 64
LAYERS = 2
TOKEN_WIDTH = 32
TOKEN_LAYERS = 1
MAX_WIDTH = 1024
MAX_LAYERS = 8


def stored_name(policy: str) -> str:
    """The name that files hold for the policy that a user has named."""
    return "cards" if policy == PILES else policy
