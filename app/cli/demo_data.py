"""A generated inbox, whose owner's interests change."""

import random
from collections.abc import Iterator
from typing import NamedTuple

CLASSES = ["skip", "read"]
MAILS_PER_PHASE = 1000

_TOPICS = {
    "cycling": "bike saddle gravel climb pedal helmet tyre sprint peloton chain brake tour",
    "cooking": "recipe oven garlic simmer dough basil roast skillet broth spice knead sauce",
    "finance": "bond yield shares dividend broker index pension inflation fund tax loan rates",
    "travel": "flight hotel visa beach luggage ferry hostel passport island booking map train",
    "gardening": "seed compost prune tulip soil hedge mulch bloom weed shovel orchard lawn",
    "music": "album guitar chord concert vinyl drummer lyrics choir tempo piano band encore",
}
_EVERYDAY = (
    "the a to and of you for this new your with today week please about our more here now great "
    "thanks update latest best find read see time offer news"
)
INTERESTS = (
    ("cycling", "cooking", "music"),
    ("finance", "travel", "gardening"),
    ("cycling", "music", "travel"),
)


class Mail(NamedTuple):
    phase: int
    text: str
    label: str


def generate(seed: int = 0) -> Iterator[Mail]:
    chance = random.Random(seed)
    topics = {topic: words.split() for topic, words in _TOPICS.items()}
    any_word = _EVERYDAY.split() * 5 + [word for words in topics.values() for word in words]
    for phase, interests in enumerate(INTERESTS):
        for _ in range(MAILS_PER_PHASE):
            topic = chance.choice(list(topics))
            words = chance.choices(topics[topic], k=5) + chance.choices(any_word, k=12)
            chance.shuffle(words)
            words.append(f"ref{chance.randrange(10**6)}")  # something for truncation to remove
            whim = chance.random() < 0.03
            yield Mail(phase, " ".join(words), CLASSES[(topic in interests) != whim])
