"""From crops to whole objects: screening, priors, the networks, and clearing of free space."""
