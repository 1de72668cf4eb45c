tracking:
  experiment: gear-diagnosis  # In MLflow
  model: gear-diagnosis  # The name that the best model is registered under, or null to register none
