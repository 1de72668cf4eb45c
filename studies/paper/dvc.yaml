# Written by `python -m geardiag.pipeline.template`. Edit the template, and not this file.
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
    cmd: python report.py
    params: [tracking]
    deps:
    - reports/scores.json
    - reports/recorded.json
    - data/version.txt
    - report.py
    - paper_figures.py
    - paper_results.py
    - minirocket.csv
    outs:
    - results.csv:
        cache: false
        persist: true
    - figures:
        cache: false
        persist: true
    - reports/figures:
        persist: true

  minirocket:
    desc: The same splits with MiniRocket, from an environment of its own
    cmd: python minirocket.py
    params: [train.seeds]
    deps:
    - data/raw
    - data/splits
    - minirocket.py
    outs:
    - minirocket.csv:
        cache: false
        persist: true
