stages:
  check:
    desc: Refuse bad parameters before any work starts, and hash the code that each stage imports
    cmd: geardiag stage check
    always_changed: true
    outs:
    - data/version.txt
    - data/code:
        persist: true

  simulate:
    desc: Integrate the gear's hydraulics
    cmd: geardiag stage simulate
    params: [simulate, dataset]
    deps:
    - ${simulate.plant}
    - data/code/simulate.hashes
    outs:
    - data/raw

  split:
    desc: Assign each cycle to training, validation or test
    cmd: geardiag stage split
    params: [split]
    deps:
    - data/raw/cycles.parquet
    - data/code/split.hashes
    outs:
    - data/splits:
        persist: true  # Cycles keep their split when others are added.

  train:
    foreach: ${networks}
    do:
      cmd: geardiag stage train ${key}
      params: [dataset, augment, train, "networks.${key}"]
      deps:
      - data/raw/cycles.parquet
      - data/splits
      - data/code/train-${key}.hashes
      outs:
      - models/trained/${key}

  baseline:
    foreach: ${baselines}
    do:
      cmd: geardiag stage baseline ${key}
      params: [dataset, augment, train, "baselines.${key}"]
      deps:
      - data/raw/cycles.parquet
      - data/splits
      - data/code/train-${key}.hashes
      outs:
      - models/trained/${key}

  search:
    desc: Search kernel size, dilation growth, depth and learning rate
    cmd: geardiag stage search
    params: [dataset, augment, train, networks, search]
    deps:
    - data/raw/cycles.parquet
    - data/splits
    - data/code/search.hashes
    outs:
    - models/best_trial.json
    - models/study:
        persist: true

  train_best:
    desc: Train the best trial in full
    cmd: geardiag stage train searched
    params: [dataset, augment, train]
    deps:
    - models/best_trial.json
    - data/raw/cycles.parquet
    - data/splits
    - data/code/train-searched.hashes
    outs:
    - models/trained/searched

  evaluate:
    desc: Calibrate, score and package every model, and choose the best
    cmd: geardiag stage evaluate
    params: [evaluate, networks, baselines]
    deps:
    - data/raw
    - data/splits
    - models/trained
    - data/code/evaluate.hashes
    outs:
    - models/packages
    - reports/scores.json

  # The last two stages write to MLflow. `persist` stops DVC from replaying them out of its run cache.
  register:
    desc: Record scores and models in MLflow, and register the best
    cmd: geardiag stage register
    params: [tracking, promotion]
    deps:
    - models/packages
    - reports/scores.json
    - data/code/register.hashes
    outs:
    - reports/recorded.json:
        persist: true

  report:
    desc: Draw the figures and write the report
    cmd: geardiag stage report
    params: [tracking]
    deps:
    - reports/scores.json
    - reports/recorded.json
    - data/code/report.hashes
    outs:
    - reports/figures:
        persist: true
    - reports/plots
    - reports/index.html
    metrics:
    - reports/metrics.json

plots:
- reports/plots/curves.json:
    title: Loss of the best network
    x: epoch
    y: [train_loss, validation_loss]
- reports/plots/noise.json:
    title: Accuracy of the best model under sensor noise
    x: noise_percent
    y: accuracy
- reports/plots/confusion.json:
    title: Confusion matrix of the best model
    template: confusion
    x: answer
    y: truth
