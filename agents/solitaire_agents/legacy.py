"""What opens the files that earlier releases stored. No other module of this package knows of those releases."""

from solitaire_agents import _legacy_evaluation, _legacy_players, _legacy_training
from solitaire_env.legacy import register_stored_names

#: Modules that are gone, and that pickles and SB3 zips name.
_OLD_MODULES = (
    "networks.pile_network",
    "networks.token_network",
    "pile_network",
    "policy",
    "policy.card_policy",
    "policy.distribution",
    "policy.masked_policy",
    "policy.pile_network",
    "policy.weight_files",
)
#: Each name that is stored under one of those, and the module that has it today.
_HOMES = {
    "CardPolicy": "sb3.card_policy",
    "MaskedPolicy": "sb3.masked_policy",
    "Shape": "sb3.policy_files",
    "_from_arrays": "sb3.policy_files",
}

for _part in (_legacy_evaluation, _legacy_players, _legacy_training):
    _OLD_MODULES += _part.OLD_MODULES
    _HOMES |= _part.HOMES
register_stored_names("solitaire_agents", _OLD_MODULES, _HOMES)
