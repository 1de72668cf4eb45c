"""Words for a name that a gear's file has got wrong."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_LISTED = 20


def no_such(what: str, name: str, known: Iterable[str]) -> str:
    """Such as `there is no part filtre. Did you mean filter?`"""
    by_key = {each.casefold(): each for each in known}
    if guesses := get_close_matches(name.casefold(), by_key, n=1):
        return f"there is no {what} {name}. Did you mean {by_key[guesses[0]]}?"
    choices = f" It may be {', '.join(by_key.values())}." if 0 < len(by_key) <= MOST_LISTED else ""
    return f"there is no {what} {name}.{choices}"
