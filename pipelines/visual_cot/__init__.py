"""Visual CoT (Shao et al., 2024): locate the region that matters, cut it out, and answer."""
