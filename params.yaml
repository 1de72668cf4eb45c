simulate:
  plant: data/plant
  regime: wide  # See regimes.toml. wide and wear size every part; field and ideal are the paper's six classes.
  cycles: 12000
  further_cycles: 2000  # Held out: from another seed, and only ever scored on
  calibration_cycles: 2000  # For probabilities, intervals and the threshold of "unfamiliar"
  unseen_cycles: 100  # Of each kind of fault that no model learns
  seed: 0

dataset: B  # A: the displacement. B: the three pressures. all: the four signals.

split:
  validation: 0.025
  test: 0.025
  seed: 0

augment:  # Training cycles are disturbed by up to this much.
  noise: 0.12  # Share of full scale
  shift: 1.1  # Seconds

train:
  seeds: [0]  # Each model is trained once for each.
  batch_size: 32
  accelerator: auto  # auto, cpu, cuda or mps
  devices: 1  # More than one trains with DDP.
  precision: auto  # auto, 32-true, bf16-mixed or 16-mixed

# A null kernel_size or depth is the paper's at 3,201 samples, and is scaled at other lengths.
# The learning rate is the peak of a one-cycle schedule. Your own torch module in my_module.py is added as
#   Mine: {architecture: "my_module:MyNet", epochs: 20, learning_rate: 0.001, options: {hidden: 32}}
# max_cycles shortens each epoch to that many cycles, drawn afresh. null takes them all.
networks:
  PyramidNet: {architecture: PyramidNet, epochs: 45, learning_rate: 0.007, optimizer: muon, schedule: linear, batch_size: 96, width: 24}
  CNN: {architecture: CNN, epochs: 12, max_cycles: 960, learning_rate: 0.002, kernel_size: null, depth: null}
  DDCNN: {architecture: DDCNN, epochs: 10, max_cycles: 960, learning_rate: 0.0005, kernel_size: null, dilation_growth: 2, depth: null}
  DDCNN2: {architecture: DDCNN2, epochs: 10, max_cycles: 960, learning_rate: 0.0005, kernel_size: null, dilation_growth: 2, depth: null}
  ResidualNet: {architecture: ResidualNet, epochs: 16, max_cycles: 960, learning_rate: 0.004, kernel_size: 5, dilation_growth: 2, depth: null, width: 32}

baselines:  # On the mean, deviation, minimum and maximum of each channel in equal segments
  LinearDiscriminant: {architecture: LinearDiscriminant, segments: 32, max_cycles: 1000}
  ExtraTrees: {architecture: ExtraTrees, segments: 32, max_cycles: 1000}

search:  # The first trials are the networks as set above. The best trial is then trained for its network's epochs.
  trials: 8
  startup_trials: 4  # Drawn at random, and never pruned
  epochs: 3
  seed: 0
  spaces:  # Lowest and highest values. Shapes that do not fit the cycles are never drawn.
    DDCNN: {kernel_size: [8, 70], dilation_growth: [1, 3], depth: [3, 7], learning_rate: [0.0001, 0.003]}
    DDCNN2: {kernel_size: [45, 51], learning_rate: [0.0001, 0.003]}
    CNN: {kernel_size: [8, 70], depth: [5, 8], learning_rate: [0.0005, 0.005]}
    ResidualNet: {kernel_size: [3, 9], dilation_growth: [1, 3], depth: [3, 7], learning_rate: [0.001, 0.01]}

evaluate:
  noise_levels: [0, 0.01, 0.03, 0.1, 0.2]  # Shares of full scale
  folds: null  # A number cross-validates the best model, keeping groups whole.

tracking:
  experiment: gear-diagnosis
  model: gear-diagnosis

promotion:  # A champion must also clearly beat guessing, and do no worse than the one before it. null sets no floor.
  min_cycles: 100  # That neither model learned from
  min_accuracy: 0.9  # Of each target, over cycles that lie on a limit or stall too
  min_recall: 0.8
  max_missed_faults: 0.04  # A 90% interval misses some parts that lie just past their limit.
  max_undetermined: 0.5
