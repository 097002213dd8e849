"""Plans without proof: a list scheduler, and the searches that `improvement.Improver` runs on top of it."""
