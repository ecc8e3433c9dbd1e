"""What subclasses Stable-Baselines3: the VecEnv, the policies and their files."""
