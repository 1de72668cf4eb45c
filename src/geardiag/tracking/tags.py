"""The tags by which geardiag finds its runs and models again."""

KIND = "kind"  # model, search or trial
FINGERPRINT = "fingerprint"  # Of the data, settings and code that went in
KEY = "geardiag.key"  # Of the weights that came out
PACKAGE = "geardiag.package"  # Of a model's folder, its code and its card
RECORDED = "geardiag.recorded"  # Of the scores that a run was last given
PROCESS = "geardiag.process"

INSIDE_MODEL = "artifacts/model"  # Where a model's folder lies within its MLflow model
