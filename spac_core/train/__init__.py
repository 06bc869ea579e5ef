"""Training: `python -m spac_core.train --config NAME --out DIR`."""
