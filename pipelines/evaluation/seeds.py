"""Seeds that depend on what is drawn for, not on when: a resumed run draws the same."""

import random


def seed_for(seed: int, *names: str | int) -> int:
    return random.Random(repr((seed, *names))).getrandbits(31)
