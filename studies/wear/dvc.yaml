# Written by `python -m geardiag.template`. Edit the template, and not this file.
stages:
  check:
    desc: Refuse bad parameters before any work starts
    cmd: geardiag stage check
    always_changed: true
    outs:
    - data/version.txt

  simulate:
    desc: Integrate the gear's hydraulics
    cmd: geardiag stage simulate
    params: [simulate]
    deps:
    - ${simulate.plant}
    - ../../src/geardiag/plant
    - ../../src/geardiag/cycles/simulated.py
    - ../../src/geardiag/cycles/table.py
    - ../../src/geardiag/stages/simulate.py
    - data/version.txt
    outs:
    - data/raw

  split:
    desc: Assign each cycle to training, validation or test
    cmd: geardiag stage split
    params: [split]
    deps:
    - data/raw/cycles.parquet
    - ../../src/geardiag/cycles/splits.py
    - ../../src/geardiag/cycles/ties.py
    - ../../src/geardiag/stages/split.py
    - data/version.txt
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
      - ../../src/geardiag/cycles/table.py
      - ../../src/geardiag/inference/task.py
      - ../../src/geardiag/inference/window.py
      - ../../src/geardiag/training/augment.py
      - ../../src/geardiag/training/data.py
      - ../../src/geardiag/stages/workbench.py
      - ../../src/geardiag/networks
      - ../../src/geardiag/settings/shapes.py
      - ../../src/geardiag/training/batches.py
      - ../../src/geardiag/training/fit.py
      - ../../src/geardiag/training/hardware.py
      - ../../src/geardiag/training/module.py
      - ../../src/geardiag/training/export.py
      - ../../src/geardiag/stages/train.py
      - data/version.txt
      outs:
      - models/trained/${key}

  baseline:
    foreach: ${baselines}
    do:
      cmd: geardiag stage baseline ${key}
      params: [dataset, augment, train.seeds, "baselines.${key}"]
      deps:
      - data/raw/cycles.parquet
      - data/splits
      - ../../src/geardiag/cycles/table.py
      - ../../src/geardiag/inference/task.py
      - ../../src/geardiag/inference/window.py
      - ../../src/geardiag/training/augment.py
      - ../../src/geardiag/training/data.py
      - ../../src/geardiag/stages/workbench.py
      - ../../src/geardiag/inference/statistics.py
      - ../../src/geardiag/training/baselines.py
      - ../../src/geardiag/stages/baseline.py
      - data/version.txt
      outs:
      - models/trained/${key}

  evaluate:
    desc: Calibrate, score and package every model, and choose the best by validation
    cmd: geardiag stage evaluate
    params: [evaluate, networks, baselines]
    deps:
    - data/raw
    - data/splits
    - models/trained
    - ../../src/geardiag/evaluation
    - ../../src/geardiag/inference
    - ../../src/geardiag/cycles/folds.py
    - ../../src/geardiag/stages/evaluate.py
    - data/version.txt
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
    - ../../src/geardiag/tracking
    - ../../src/geardiag/reports/card.py
    - ../../src/geardiag/stages/register.py
    - data/version.txt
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
    - ../../src/geardiag/reports
    - ../../src/geardiag/stages/report.py
    - data/version.txt
    outs:
    - reports/figures:
        persist: true
    - reports/plots
    - reports/index.html
    - reports/metrics.json
