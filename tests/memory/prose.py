"""Generated text. As in real text, a few words are frequent and most are rare, so recall has something to find."""

from itertools import accumulate, product

WORDS = ["".join(parts) for parts in product("bcdfghklmnprstvw", ("ar", "en", "il", "ou"), "dkmnpstxyz")]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def prose(chance, fewest, most):
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=chance.randint(fewest, most)))
