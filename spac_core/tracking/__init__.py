"""Following objects from frame to frame, as priors for the next completion."""
