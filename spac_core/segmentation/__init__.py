"""From a whole sweep to crops: the ground, and then road users by the proposal network or by a detector's boxes."""
