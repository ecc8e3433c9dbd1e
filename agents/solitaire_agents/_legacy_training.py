"""The part of legacy.py that is about runs and their settings."""

OLD_MODULES = ("runs", "training.td_settings")
HOMES = {"Settings": "training.ppo.settings", "TDSettings": "training.td.settings"}
