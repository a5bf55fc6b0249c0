"""Invented prose, for memories, prompts and answers."""

import itertools
import random
import time
from collections.abc import Iterator

TURNS_PER_SESSION = 20
STOP_WORDS = ("the", "a", "to", "of", "in", "is", "it", "and", "for", "with", "when", "that")
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]


class Writer:
    """Text whose words follow Zipf's law, with stop words in between and a topic for each session."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.words = ["".join(parts) for parts in itertools.product(SYLLABLES, repeat=3)][::3]
        self.weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(self.words))))

    def draw(self, count: int) -> list[str]:
        return self.random.choices(self.words, cum_weights=self.weights, k=count)

    def sentence(self, words: list[str]) -> str:
        stop_words = self.random.choices(STOP_WORDS, k=len(words))
        pairs = zip(stop_words, words, strict=True)
        return " ".join(f"{stop} {word}" if place % 2 else word for place, (stop, word) in enumerate(pairs)) + "."

    def memories(self, count: int) -> Iterator[dict[str, str]]:
        topic: list[str] = []
        for number in range(count):
            if number % TURNS_PER_SESSION == 0:
                topic = self.draw(30)
            sentences = [self.sentence(self.draw(7) + self.random.sample(topic, 3)) for _ in range(4)]
            yield {
                "id": f"m{number}",
                "session": f"s{number // TURNS_PER_SESSION}",
                "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + 300 * number)),
                "text": " ".join(sentences),
            }
