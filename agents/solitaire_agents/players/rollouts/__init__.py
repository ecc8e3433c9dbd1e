"""The search that plays games out with a quick policy, and the tuning of that policy."""
