"""Cuts texts into words, many at a time, and gives each word a hash in place of its spelling."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

SPACE, LETTER, DIGIT, SINGLE = range(4)
# Findings are written in these. Other punctuation differs too much between hospitals to help.
SIGNS = "+<>±≤≥"
ROMAN_NUMERALS = "i ii iii iv"
BATCH_CHARACTERS = 2**19
BASE = 0x9E3779B97F4A7C15  # odd, so that it has an inverse modulo 2**64

# What text recognition makes of a barcode, of the digit in a code, and of a Roman numeral.
SCANNING_SLIP = re.compile(
    r"[Il1O|](?:(?<!O)(?P<barcode>(?: ?[Il1i|]){9,})"
    r"|(?<=[a-z\d][A-Z][lIO])(?P<digit>)(?![a-z]{2}|[A-Z]{3})"
    r"|(?<![\w'].)(?<=[Il])(?P<numeral>[Il1]{1,2})\b)"
)


@dataclass(frozen=True)
class Words:
    """The words of some texts, end to end. A word is a run of letters, a run of digits or a sign.

    So `pT3a` holds `pt`, `3` and `a`. A decimal number is one word, known by its whole part. In a
    script without spaces, each character is a word.
    """

    hashes: np.ndarray  # (words,), the same in any letter case, and never 0
    is_number: np.ndarray  # (words,), in digits or as a small Roman numeral
    starts: np.ndarray  # (words,), in characters of the word's own text
    ends: np.ndarray  # (words,)
    bounds: np.ndarray  # (texts + 1,), where each text's words begin

    @property
    def rows(self) -> np.ndarray:
        """The text that each word is in."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))


def mend_slips(text: str) -> str:
    """Read `pTl` as pT1 and `Ill` as III, and blank out barcodes. No character changes place."""

    def mended(slip: re.Match[str]) -> str:
        if slip.lastgroup == "digit":
            return "0" if slip[0] == "O" else "1"
        return (" " if slip.lastgroup == "barcode" else "I") * len(slip[0])

    return SCANNING_SLIP.sub(mended, text)


def split_words(texts: Sequence[str]) -> Words:
    """Takes some 50 bytes for each character, so give it a large corpus in `batches`."""
    hashes, kinds, starts, ends = _split("\n".join(map(mend_slips, texts)))
    offsets = np.cumsum([0, *(len(text) + 1 for text in texts)])
    bounds = np.searchsorted(starts, offsets)
    shift = np.repeat(offsets[:-1], np.diff(bounds))
    is_number = (kinds == DIGIT) | np.isin(hashes, _split(ROMAN_NUMERALS)[0])
    return Words(hashes, is_number, starts - shift, ends - shift, bounds)


def batches(texts: Sequence[str]) -> Iterator[slice]:
    """Runs of texts that are short enough to be split together. There is always at least one."""
    sizes = np.cumsum([len(text) + 1 for text in texts], dtype=int) // BATCH_CHARACTERS
    cuts = (np.flatnonzero(np.diff(sizes)) + 1).tolist()
    return map(slice, [0, *cuts], [*cuts, len(texts)])


def mix(hashes: np.ndarray) -> np.ndarray:
    """Scramble 64-bit numbers, so that sums of them seldom collide."""
    scrambled = (hashes ^ hashes >> np.uint64(31)) * np.uint64(BASE)
    return np.asarray(scrambled ^ scrambled >> np.uint64(29) | np.uint64(1))


def _split(text: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each word's hash, kind, start and end."""
    kind_of, lower_case = _characters()
    codes = np.frombuffer(f" {text} ".encode("utf-32-le", "surrogatepass"), np.uint32)
    kinds = kind_of.take(codes, mode="clip")
    points = np.flatnonzero(codes == ord("."))
    points = points[(kinds[points - 1] == DIGIT) & (kinds[points + 1] == DIGIT)]
    kinds[points] = DIGIT
    edges = np.flatnonzero((kinds[1:] != kinds[:-1]) | (kinds[1:] == SINGLE))
    is_word = kinds[edges[:-1] + 1] != SPACE
    starts, ends = edges[:-1][is_word], edges[1:][is_word]
    hashed = ends.copy()
    np.minimum.at(hashed, np.searchsorted(ends, points), points)
    # A polynomial hash of any stretch is the difference of two running sums.
    powers, inverses = _powers(max(len(codes), 2 * BATCH_CHARACTERS).bit_length())
    sums = np.cumsum(lower_case.take(codes, mode="clip") * powers[: len(codes)])
    return mix((sums[hashed] - sums[starts]) * inverses[starts]), kinds[starts + 1], starts, ends


@cache
def _powers(bits: int) -> tuple[np.ndarray, np.ndarray]:
    base, inverse = (np.full(2**bits, pow(BASE, sign, 2**64), np.uint64) for sign in (1, -1))
    return base.cumprod(), inverse.cumprod()


@cache
def _characters() -> tuple[np.ndarray, np.ndarray]:
    """The kind and the lower case of each of the first 65,536 characters."""
    characters = np.arange(2**16, dtype=np.uint32).view("U1")
    kinds = np.where(np.strings.isdecimal(characters), DIGIT, SPACE).astype(np.uint8)
    kinds[[unicodedata.category(chr(code))[0] in "LM" for code in range(2**16)]] = LETTER
    kinds[0x3040:0xA000] = SINGLE  # Japanese and Chinese
    kinds[list(map(ord, SIGNS))] = SINGLE
    return kinds, np.strings.lower(characters).astype("U1").view(np.uint32).astype(np.uint64)
