simulate:
  plant: data/plant  # The folder of the gear, its faults and its regimes
  regime: service  # See regimes.toml. service sizes every part, wide and wear five, and field and ideal are the paper's six classes.
  cycles: 20000  # To split into training, validation and test cycles
  further_cycles: 2000  # Held out: from another seed, and only ever scored on
  calibration_cycles: 2000  # For probabilities, intervals and the threshold of "unfamiliar"
  unseen_cycles: 100  # Of each kind of fault that no model learns
  seed: 0  # Decides all these cycles

dataset: B  # A: the displacement. B: the three pressures. all: the four signals. Or a list of sensors.

split:
  validation: 0.025  # The share of the cycles that choose a network's epoch and shape
  test: 0.025  # The share that is only ever scored on
  seed: 0  # Decides which cycles those are

augment:  # Training cycles are disturbed by up to this much.
  noise: 0.12  # A share of full scale
  shift: 1.1  # Seconds

train:
  seeds: [0]  # Each model is trained once for each.
  batch_size: 32  # Cycles in a step, unless a network has its own
  accelerator: auto  # auto, cpu, cuda or mps
  devices: 1  # More than one trains with DDP.
  precision: auto  # auto, 32-true, bf16-mixed or 16-mixed

# Each entry is trained with Lightning. Your own torch module in my_module.py is added as
#   Mine: {architecture: "my_module:MyNet", epochs: 20, learning_rate: 0.001, options: {hidden: 32}}
# learning_rate is the peak of the schedule, which is one_cycle, linear or constant. optimizer is adam or muon.
# kernel_size, dilation_growth, depth and width give the shape. null is the default for the cycles' length.
# max_cycles shortens each epoch to that many cycles, drawn afresh.
networks:
  PyramidNet: {architecture: PyramidNet, epochs: 36, learning_rate: 0.007, optimizer: muon, schedule: linear, batch_size: 96, width: 24}
  CNN: {architecture: CNN, epochs: 12, max_cycles: 960, learning_rate: 0.002, kernel_size: null, depth: null}
  DDCNN: {architecture: DDCNN, epochs: 10, max_cycles: 960, learning_rate: 0.0005, kernel_size: null, dilation_growth: 2, depth: null}
  DDCNN2: {architecture: DDCNN2, epochs: 10, max_cycles: 960, learning_rate: 0.0005, kernel_size: null, dilation_growth: 2, depth: null}
  ResidualNet: {architecture: ResidualNet, epochs: 16, max_cycles: 960, learning_rate: 0.004, kernel_size: 5, dilation_growth: 2, depth: null, width: 32}

# These read the mean, deviation, minimum and maximum of each channel in that many equal segments, from max_cycles cycles.
baselines:
  LinearDiscriminant: {architecture: LinearDiscriminant, segments: 32, max_cycles: 1000}
  ExtraTrees: {architecture: ExtraTrees, segments: 32, max_cycles: 1000}

search:  # null skips it.
  trials: 8  # The first are the networks as set above. The best is then trained for its network's epochs.
  startup_trials: 4  # Drawn at random, and never pruned
  epochs: 3  # Of each trial
  seed: 0  # Decides the draws
  spaces:  # Lowest and highest values. Shapes that do not fit the cycles are never drawn.
    DDCNN: {kernel_size: [8, 70], dilation_growth: [1, 3], depth: [3, 7], learning_rate: [0.0001, 0.003]}
    DDCNN2: {kernel_size: [45, 51], learning_rate: [0.0001, 0.003]}
    CNN: {kernel_size: [8, 70], depth: [5, 8], learning_rate: [0.0005, 0.005]}
    ResidualNet: {kernel_size: [3, 9], dilation_growth: [1, 3], depth: [3, 7], learning_rate: [0.001, 0.01]}

evaluate:
  noise_levels: [0, 0.01, 0.03, 0.1, 0.2]  # Each model is also scored with this much added noise, as shares of full scale.
  false_alarms: 0.025  # The share of cycles that may be called unfamiliar under the most that `augment` allows
  folds: null  # A number cross-validates the best model, keeping groups whole.

tracking:
  experiment: gear-diagnosis  # In MLflow
  model: gear-diagnosis  # The name that the best model is registered under, or null to register none

promotion:  # A champion must also clearly beat guessing, and do no worse than the one before it. null sets no floor.
  min_cycles: 100  # That neither model learned from
  min_accuracy: 0.9  # Of each target, over cycles that lie on a limit or stall too
  min_recall: 0.6  # Of each class. Two parts that look alike share theirs.
  max_missed_faults: 0.08  # Of each part's faults, those called ok. Some lie at their limit, or behind a worse fault.
  max_unanswered: 0.5  # Cycles that are unfamiliar or refused
  max_undetermined: 0.75  # Cycles with no verdict on a number, of all and of those past its limit
