"""The errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterator


class GeardiagError(Exception):
    exit_status = 2


class InputError(GeardiagError):
    """A file, parameter or argument is wrong. The message names it and the cause."""


class NetworkError(InputError):
    """A network cannot be built with these options."""


class SimulationError(GeardiagError):
    """A cycle could not be integrated."""


class StoreError(GeardiagError):
    """The MLflow store or the Optuna study cannot be used."""


class PromotionRefusedError(GeardiagError):
    exit_status = 1


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then what caused it, and so on."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
