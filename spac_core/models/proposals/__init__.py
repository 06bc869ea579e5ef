"""The proposal network: from a sweep's pillars, which are on road users, and where each one's object is."""

from spac_core.models.proposals.loss import proposal_loss
from spac_core.models.proposals.network import ProposalConfig, ProposalNet, Votes
from spac_core.models.proposals.sparse import Level

__all__ = ["Level", "ProposalConfig", "ProposalNet", "Votes", "proposal_loss"]
