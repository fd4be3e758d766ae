"""Seeded synthetic pairs of clinical sentences, scored by the rule that made them.

No patient or clinician is behind any of them.
"""

from random import Random

import pandas as pd

# Each topic: its wordings, and the values of its details, each value in its own wordings.
TOPICS: dict[str, tuple[tuple[str, ...], dict[str, tuple[tuple[str, ...], ...]]]] = {
    "prescription": (
        (
            "Take {how} of {what} by mouth {when}.",
            "{what}, {how}, orally, {when}.",
            "She was prescribed {what}: {how} {when}.",
        ),
        {
            "what": (
                ("acetaminophen", "paracetamol"),
                ("ibuprofen",),
                ("metformin",),
                ("furosemide", "Lasix"),
                ("amoxicillin",),
            ),
            "how": (("one tablet", "1 tab"), ("two tablets", "2 tabs"), ("half a tablet",)),
            "when": (("once a day", "daily"), ("twice a day", "b.i.d."), ("at bedtime", "nightly")),
        },
    ),
    "symptom": (
        (
            "The patient reports {how} {what} {when}.",
            "He has had {what}, which is {how}, {when}.",
            "Complaint: {what} ({how}) {when}.",
        ),
        {
            "what": (
                ("shortness of breath", "dyspnea"),
                ("headache", "head pain"),
                ("dizziness", "lightheadedness"),
                ("itching", "pruritus"),
            ),
            "how": (("mild", "slight"), ("severe", "intense")),
            "when": (("since yesterday", "for one day"), ("for a week", "for seven days")),
        },
    ),
    "follow-up": (
        (
            "Return to the {how} for {what} {when}.",
            "We will arrange {what} at the {how} {when}.",
            "Plan: {what}; {how}; {when}.",
        ),
        {
            "what": (
                ("a blood test", "lab work"),
                ("a chest X-ray", "a chest radiograph"),
                ("suture removal", "taking out the stitches"),
                ("an ECG", "an electrocardiogram"),
            ),
            "how": (("clinic", "outpatient office"), ("hospital", "medical center")),
            "when": (("in two weeks", "in 14 days"), ("next month", "in four weeks")),
        },
    ),
    "teaching": (
        (
            "We discussed {what} with the {how} {when}.",
            "The {how} received advice on {what} {when}.",
            "Education given to {how}: {what}, {when}.",
        ),
        {
            "what": (
                ("stopping smoking", "tobacco cessation"),
                ("wound care", "dressing changes"),
                ("a low-salt diet", "sodium restriction"),
                ("fall prevention", "avoiding falls"),
            ),
            "how": (("patient",), ("family", "relatives")),
            "when": (("today", "at this visit"), ("before discharge", "prior to going home")),
        },
    ),
}
# What the second sentence changes, and the score that this earns.
CHANGES = {
    (): 5.0,
    ("how",): 4.0,
    ("when",): 4.0,
    ("how", "when"): 3.0,
    ("what",): 2.0,
    ("what", "how", "when"): 1.0,
}
OTHER_TOPIC_SHARE = 0.17
NOISE = (-0.5, 0, 0, 0, 0.5)  # as between raters


def generate(pairs: int = 1000, seed: int = 0) -> pd.DataFrame:
    rng, rows = Random(seed), []
    for index in range(pairs):
        topic, other = rng.sample(sorted(TOPICS), 2)
        details = _details(rng, topic)
        if rng.random() < OTHER_TOPIC_SHARE:
            second, score = _sentence(rng, other, _details(rng, other)), 0.0
        else:
            changed, score = rng.choice(list(CHANGES.items()))
            values = TOPICS[topic][1]
            new = {
                name: rng.choice([v for v in values[name] if v != details[name]])
                for name in changed
            }
            second = _sentence(rng, topic, details | new)
        noisy = min(max(score + rng.choice(NOISE), 0), 5)
        rows.append((f"PAIR-{index + 1:04}", _sentence(rng, topic, details), second, noisy))
    return pd.DataFrame(rows, columns=["pair_id", "sentence_a", "sentence_b", "score"])


def _details(rng: Random, topic: str) -> dict[str, tuple[str, ...]]:
    return {name: rng.choice(values) for name, values in TOPICS[topic][1].items()}


def _sentence(rng: Random, topic: str, details: dict[str, tuple[str, ...]]) -> str:
    words = {name: rng.choice(wordings) for name, wordings in details.items()}
    sentence = rng.choice(TOPICS[topic][0]).format(**words).replace("..", ".")
    return sentence[0].upper() + sentence[1:]
