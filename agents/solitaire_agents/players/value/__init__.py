"""The value player: its network, its search up to the next hidden card, and its look-ahead past that card."""
