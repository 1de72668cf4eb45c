"""The base of all settings, and the words for what is wrong with them."""

from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from geardiag.errors import InputError

Settings = TypeVar("Settings")


class Section(BaseModel):
    """One block of a settings file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def checked(kind: type[Settings], **values: Any) -> Settings:
    """Settings from options or arguments, or an InputError that says what is wrong with them."""
    try:
        return kind(**values)
    except ValidationError as error:
        raise InputError(describe_problems(error)[0].removeprefix("the file: ")) from error


def describe_problems(error: ValidationError) -> list[str]:
    """Each problem as `dotted.key: what is wrong`."""
    problems = error.errors()
    missing = [problem["loc"] for problem in problems if problem["type"] == "missing"]

    def describe(problem: Any) -> str:
        match problem["type"]:
            case "extra_forbidden":
                beside = [str(place[-1]) for place in missing if place[:-1] == problem["loc"][:-1]]
                guesses = get_close_matches(str(problem["loc"][-1]), beside, n=1)
                return "no such parameter" + "".join(f". Did you mean {guess}?" for guess in guesses)
            case "missing":
                return "missing"
            case "value_error":
                return str(problem["ctx"]["error"])
            case "model_type":
                return f"must be a table of settings, not {problem['input']!r}"
        return f"{problem['msg']}, not {problem['input']!r}"

    return [f"{'.'.join(map(str, each['loc'])) or 'the file'}: {describe(each)}" for each in problems]
