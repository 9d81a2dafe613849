"""Seeded damage, for the readers of results, tables and definitions."""

import copy
import random

VALUES = (None, "", "x", -1, 0, 1e300, 10**30, True, [], {}, [None], {"a": None})
TEXTS = ("", "\t", "\n", ",", ";", '"', "x", "-1", "0", "1e308", "nan", "inf", "\0", "=", "[")


def changed_values(content, count):
    """Copies of nested dicts and lists, each with one value replaced or removed."""
    chance = random.Random(0)
    for _ in range(count):
        node = changed = copy.deepcopy(content)
        while True:
            at = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[at], dict | list) and node[at] and chance.random() < 0.85):
                break
            node = node[at]
        if chance.random() < 0.2:
            del node[at]
        else:
            node[at] = chance.choice(VALUES)
        yield changed


def changed_texts(text, count):
    """Copies of a text, each with one stretch replaced."""
    chance = random.Random(0)
    for _ in range(count):
        at = chance.randrange(len(text))
        yield text[:at] + chance.choice(TEXTS) + text[at + chance.choice((0, 1, 3, 30)) :]
