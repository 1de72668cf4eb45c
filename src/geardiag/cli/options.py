"""What several commands' options have in common."""

from geardiag.errors import InputError


def parse_pairs(option: str, values: list[str] | None) -> dict[str, str]:
    """The names and values of an option that is repeated as NAME=VALUE."""
    pairs: dict[str, str] = {}
    for text in values or []:
        name, equals, value = text.partition("=")
        if not equals or name.strip() in pairs:
            raise InputError(f"{option} takes NAME=VALUE, each name once, not {text!r}.")
        pairs[name.strip()] = value.strip()
    return pairs
