"""The network of `CardPolicy`. It needs torch alone."""

import torch
from torch import Tensor, nn

from solitaire_env.games.protocol import Definition

_MATCH = 16


class PileNetwork(nn.Module):
    """Encodes every pile with the same weights, and scores a move by matching its source with its target.

    Piles learn of each other through a summary of the table, which also gives the value and the last action.
    """

    def __init__(self, game: Definition, width: int, layers: int) -> None:
        super().__init__()
        self.rows, self.columns, table = game.FEATURE_SHAPE
        self.piles = game.PILES
        #: Whether to compute in 16 bits, which halves the time to train where the processor has them.
        self.in_16_bits = False
        kinds = [move[0] for move in game.MOVES[: -1 : game.PILES + 1]]
        self.sources = len(kinds)
        kinds += [str(row) for row in range(self.sources, self.rows)]
        member = torch.tensor([[float(kind == each) for kind in kinds] for each in dict.fromkeys(kinds)])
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
                nn.init.orthogonal_(layer.weight, 0.05 if layer in (self.as_source, self.turn) else 1.0)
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
        split, member = self.rows * self.columns, self.member.to(features.dtype)
        piles = self.encode_pile(features[:, :split].reshape(-1, self.rows, self.columns))
        piles = (piles + member.T @ self.kind).relu_()
        table = self.encode_table(features[:, split:]).relu_()
        pool = (member * member.sum(1, keepdim=True) ** -0.75).expand(len(piles), -1, -1)
        for index, gather in enumerate(self.gather):
            table = table + gather(torch.cat([(pool @ piles).flatten(1), table], 1)).relu_()
            if index < len(self.refine):
                piles = piles + (self.refine[index](piles) + self.spread[index](table)[:, None]).relu_()

        source = self.as_source(piles)[:, : self.sources]
        onto_piles = source[..., :_MATCH] @ self.as_target(piles[:, : self.piles]).transpose(1, 2) / _MATCH**0.5
        moves = torch.cat([onto_piles, source[..., _MATCH:]], 2).flatten(1)
        return torch.cat([moves, self.turn(table)], 1), self.critic(table)

    def forward_actor(self, features: Tensor) -> Tensor:
        return self.forward(features)[0]

    def forward_critic(self, features: Tensor) -> Tensor:
        return self.forward(features)[1]
