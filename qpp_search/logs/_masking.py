"""Keeps e-mail addresses and card numbers out of the log. It takes linear time on any text."""

import re
from collections.abc import Sequence
from itertools import accumulate, takewhile

_EMAIL = re.compile(
    r"(?<![\w.%+'-])[\w.%+'-]+?(?:[@\uff20]|%40)(?:[\w-]++\.)+?[^\W\d_]{2}[\w-]*+(?:\.[\w-]++)*+"
)
_MASK = re.compile(r"\[[^\W\d]{3,30}\]")
_DIGITS = re.compile(r"\d+")
# A UUID is matched first, so that the digits inside it are left alone.
_NUMBERS = re.compile(
    r"(?P<uuid>\b(?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\b)"
    r"|\d++(?:(?:\s?[-./_\u2010-\u2015]\s?|\s{1,2})\d++)*+"
)
# Each scheme's prefixes and lengths. None has 13 digits, so no EAN-13 is taken for a card.
_CARD = re.compile(
    r"""
      4(\d{15}|\d{18})                                                # Visa
    | (5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}  # Mastercard
    | 3[47]\d{13}                                                     # American Express
    | 3(0[0-5]|[689]\d)(\d{11}|\d{13})                                # Diners Club
    | (35(2[89]|[3-8]\d)|220[0-4])\d{12,15}                           # JCB, Mir
    | (5[06-8]|6[02-57]|8[12])\d{14,17}                   # Maestro, Discover, UnionPay, RuPay
    """,
    re.VERBOSE,
)
_SHORTEST, _LONGEST = 14, 19


def masked(text: str) -> str:
    """The text, with `[email]` and `[card]` in the place of each."""
    if _may_hold_email(text):
        text = _EMAIL.sub("[email]", text)
    return text if len(text) < _SHORTEST else _NUMBERS.sub(_without_cards, text)


def are_plain(texts: Sequence[str]) -> bool:
    """A quick test for short texts, such as ids. If it holds, none of them needs a mask."""
    return max(map(len, texts), default=0) < _SHORTEST and not _may_hold_email("".join(texts))


def is_masked(text: str) -> bool:
    """Whether a part of it was replaced by a word in brackets, here or by a `redact` hook."""
    return _MASK.search(text) is not None


def _may_hold_email(text: str) -> bool:
    return "@" in text or "\uff20" in text or "%40" in text


def _without_cards(numbers: re.Match[str]) -> str:
    """A card may stand among other numbers, such as its expiry date."""
    text = numbers[0]
    if numbers["uuid"] or len(text) < _SHORTEST:
        return text
    groups = list(_DIGITS.finditer(text))
    parts: list[str] = []
    done = 0
    for first, group in enumerate(groups):
        # A card that is typed in groups starts with four digits or eight, and has no longer group.
        rest = groups[first + 1 : first + 6] if len(group[0]) in (4, 8) else []
        following = [group, *takewhile(lambda each: len(each[0]) <= 8, rest)]
        candidates = zip(following, accumulate(each[0] for each in following), strict=True)
        if ends := [last.end() for last, digits in candidates if _is_card(digits)]:
            if group.start() >= done:
                parts += text[done : group.start()], "[card]"
            done = max(done, ends[-1])  # two readings may overlap, and either may be the card
    return "".join(parts) + text[done:]


def _is_card(typed: str) -> bool:
    if not _SHORTEST <= len(typed) <= _LONGEST:
        return False
    digits = [int(digit) for digit in typed]  # of any script
    luhn = sum(digits[::-2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    return luhn % 10 == 0 and _CARD.fullmatch("".join(map(str, digits))) is not None
