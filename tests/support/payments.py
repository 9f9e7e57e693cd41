"""Made-up payments, and the faults that a caller might bring into them."""

import random


def payments(count, seed=0, **changes):
    """A change gives a field a value or a function of its value, or with ... takes it away."""
    chance, made = random.Random(seed), []
    for _ in range(count):
        features = {
            "amount": round(chance.lognormvariate(3.5, 1), 2),
            "shop": f"shop{chance.randrange(20)}",
            "card": f"card{chance.randrange(10**9)}",
            "age": chance.randrange(18, 90),
        }
        for field, change in changes.items():
            features[field] = change(features.get(field)) if callable(change) else change
        made.append({"features": {k: v for k, v in features.items() if v is not ...}})
    return made


def in_cents(count, seed=1):
    return payments(count, seed, amount=lambda amount: round(100 * amount))


def labelled(instances):
    return [x | {"label": int(x["features"]["amount"] > 150)} for x in instances]
