"""The network of `CardPolicy`. It needs torch alone."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from solitaire_env.games.protocol import Definition

#: The length of the vectors whose dot product scores a move from one pile onto another.
_MATCH = 16
#: The sum over the piles of one kind is divided by their number to this power: between a sum and a mean.
_POOLING_POWER = 0.75
#: The gain of the layers that give logits, so that a new policy chooses almost at random.
_LOGIT_GAIN = 0.05


class PileNetwork(nn.Module):
    """Encodes every pile with the same weights, and scores a move by matching its source with its target.

    Piles learn of each other through a summary of the table, which also gives the value and the logit of the last
    action, which draws or redeals.

    Args:
        game: The game's definition, which gives the layout of its features and actions.
        width: The units that describe a pile. The summary of the table has twice as many.
        layers: How many times the piles read the summary.
    """

    def __init__(self, game: Definition, width: int, layers: int) -> None:
        super().__init__()
        self.rows, self.columns, table = game.FEATURE_SHAPE
        self.piles = game.PILES
        #: Whether to compute in 16 bits, which halves the time to train where the processor has them.
        self.in_16_bits = False
        # A row's kind is the first letter of its moves, as t for tableau. A row with no moves is a kind of its own.
        kinds = [move[0] for move in game.MOVES[: -1 : game.PILES + 1]]
        self.sources = len(kinds)
        kinds += [str(row) for row in range(self.sources, self.rows)]
        member = torch.tensor([[float(kind == each) for kind in kinds] for each in dict.fromkeys(kinds)])
        #: A row for each kind, with 1 for the piles of that kind.
        self.member: Tensor
        self.register_buffer("member", member, persistent=False)

        self.latent_dim_vf = summary = 2 * width
        self.kind = nn.Parameter(torch.zeros(len(member), width))
        self.encode_pile = nn.Linear(self.columns, width, bias=False)
        self.encode_table = nn.Linear(table, summary)
        self.gather = nn.ModuleList(nn.Linear(len(member) * width + summary, summary) for _ in range(layers + 1))
        self.spread = nn.ModuleList(nn.Linear(summary, width) for _ in range(layers))
        self.refine = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(layers))
        self.as_source = nn.Linear(width, _MATCH + 1)
        self.as_target = nn.Linear(width, _MATCH)
        self.turn = nn.Linear(summary, 1)
        self.critic = nn.Sequential(nn.Linear(summary, summary), nn.ReLU())
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.orthogonal_(layer.weight, _LOGIT_GAIN if layer in (self.as_source, self.turn) else 1.0)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of all actions, and the input of the value head."""
        if self.in_16_bits:
            with torch.autocast(features.device.type, torch.bfloat16):
                logits, summary = self._score(features.bfloat16())
            return logits.float(), summary.float()
        return self._score(features)

    def _score(self, features: Tensor) -> tuple[Tensor, Tensor]:
        # `piles` is (pile, game, unit). With the pile first, pooling is one product and slices are contiguous.
        split, member = self.rows * self.columns, self.member.to(features.dtype)
        described = features[:, :split].reshape(-1, self.rows, self.columns).transpose(0, 1)
        kinds = member.T[:, None].expand(-1, features.shape[0], -1)
        encode = torch.cat([self.encode_pile.weight, self.kind.T], 1)
        piles = linear(torch.cat([described, kinds], 2), encode).relu_()
        table = self.encode_table(features[:, split:]).relu_()
        pool = member * member.sum(1, keepdim=True) ** -_POOLING_POWER
        for index, gather in enumerate(self.gather):
            pooled = (pool @ piles.flatten(1)).view(len(pool), *piles.shape[1:])
            table = table + gather(torch.cat([*pooled.unbind(), table], 1)).relu_()
            if index < len(self.refine):
                piles = piles + self.refine[index](piles).add_(self.spread[index](table)).relu_()
        return torch.cat([self._score_moves(piles), self.turn(table)], 1), self.critic(table)

    def _score_moves(self, piles: Tensor) -> Tensor:
        """For each source in turn: the logits of moving it onto each tableau pile, and then home."""
        weight = torch.cat([self.as_source.weight, self.as_target.weight / _MATCH**0.5])
        bias = torch.cat([self.as_source.bias, self.as_target.bias / _MATCH**0.5])
        sources = piles if self.sources == self.rows else piles[: self.sources]
        source, home, target = torch.split(linear(sources, weight, bias).transpose(0, 1), [_MATCH, 1, _MATCH], 2)
        onto_piles = source.contiguous() @ target[:, : self.piles].contiguous().transpose(1, 2)
        return torch.cat([onto_piles, home], 2).flatten(1)

    def forward_actor(self, features: Tensor) -> Tensor:
        """The logits of all actions."""
        return self.forward(features)[0]

    def forward_critic(self, features: Tensor) -> Tensor:
        """The input of the value head."""
        return self.forward(features)[1]
