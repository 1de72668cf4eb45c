"""The tags by which geardiag finds its runs and models again, and those that it sets for MLflow's UI."""

KIND = "kind"  # model, search or trial
FINGERPRINT = "fingerprint"  # Of the data, settings and code that went in
KEY = "geardiag.key"  # Of the weights that came out
PACKAGE = "geardiag.package"  # Of a model's folder, its code and its card
RECORDED = "geardiag.recorded"  # Of the scores that a run was last given
PROCESS = "geardiag.process"

# For people to read
REGISTRY = "registry"  # On a run: its registered versions, and which of them is champion or challenger
GATE = "gate"  # On a version: whether it last passed, or why not
TRIAL_STATE = "trial.state"
DESCRIPTION = "mlflow.note.content"

INSIDE_MODEL = "artifacts/model"  # Where a model's folder lies within its MLflow model
