"""The errors that a user can act on. The command line prints them without a traceback."""


class GeardiagError(Exception):
    exit_status = 2


class InputError(GeardiagError):
    """A file, parameter or argument is wrong. The message names it and the cause."""


class SimulationError(GeardiagError):
    """A cycle could not be integrated."""


class StoreError(GeardiagError):
    """The MLflow store or the Optuna study cannot be used."""


class PromotionRefusedError(GeardiagError):
    exit_status = 1
