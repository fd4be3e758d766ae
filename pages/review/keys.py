"""The key of each label, when a reviewer says which is the right one."""

import re
from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix
from string import ascii_uppercase

NUMERALS = dict(zip(["I", "II", "III", "IV", "V", "VI"], "123456", strict=True))
# F still goes to the next mark, and U goes back, as a reviewer would expect of it.
COMMANDS = "FU"
NO_VALUE_KEY, OTHER_NO_VALUE_KEY = "X", "-"
# Beyond this, finding a key takes longer than typing the label's first letters.
MOST_KEYS = 12


def label_keys(names: Sequence[str]) -> dict[str, str]:
    """The digit or initial that sets a label apart; else a letter that suggests no label."""
    if len(names) > MOST_KEYS:
        return dict.fromkeys(names, "")
    signs = dict(zip(names, map(_signs, _own_parts(names)), strict=True))
    uses = Counter(sign for own in signs.values() for sign in set(own))
    initials = {name[:1].upper() for name in names}
    spare = (
        key for key in ascii_uppercase if key not in {*COMMANDS, NO_VALUE_KEY, *uses, *initials}
    )
    return {
        name: own if len(own) == 1 and uses[own] == 1 and own not in COMMANDS else next(spare, "")
        for name, own in signs.items()
    }


def no_value_key(names: Sequence[str]) -> str:
    """X, unless that is a label's sign, as it is of TX."""
    is_taken = any(NO_VALUE_KEY in _signs(part) for part in _own_parts(names))
    return OTHER_NO_VALUE_KEY if is_taken else NO_VALUE_KEY


def _own_parts(names: Sequence[str]) -> list[str]:
    """Without what all begin with: "Stage " of "Stage II", and "T" of "T2" and "TX"."""
    upper = [name.upper() for name in names]
    shared = commonprefix(upper)  # noqa: RUF071  These are no paths.
    if not any(re.match(r"\d", name[len(shared) :]) for name in upper):
        shared = re.sub(r"\w+$", "", shared)
    return [name.removeprefix(shared.rstrip("0123456789")) for name in upper]


def _signs(part: str) -> str:
    """The keys that someone might press for it."""
    if digits := "".join(re.findall("[0-9]", part)):
        return digits
    word = re.match("[A-Z]*", part)
    letters = word[0] if word else ""
    return NUMERALS.get(letters) or NUMERALS.get(letters.rstrip("ABC")) or letters[:1]
