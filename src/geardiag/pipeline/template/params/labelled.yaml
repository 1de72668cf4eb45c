recordings:
  labels: {{ files.labels | yaml }}  # A sheet, a long table or a folder, relative to this file
  targets: {{ files.targets | yaml }}  # The columns to diagnose
  group: {{ files.group | yaml }}  # A column whose groups never straddle splits, such as the unit
  channels: {{ files.channels | yaml }}  # The signals to read, or null for all that hold numbers
  rate: {{ files.rate | yaml }}  # Hz, or null to take it from the files
  numbers: {{ files.numbers | yaml }}  # Targets that are quantities, such as leak: {unit: L/min, limit: 2}
  healthy: {{ files.healthy | yaml }}  # A target: its healthy class, if that is not named normal or the like
{% include "params/reading.yaml" %}

dataset: all  # Every channel. recordings.channels chooses among them.

split:
  validation: 0.1  # The share of the cycles that choose a network's epoch and shape
  test: 0.1  # The share that is only ever scored on
  seed: 0  # Decides which cycles those are

augment:  # Training cycles are disturbed by up to this much.
  noise: 0  # A share of each channel's range
  shift: 0  # Seconds, or samples if the files have no time

{% include "params/train.yaml" %}

# Each entry is trained with Lightning. Your own torch module in my_module.py is added as
#   Mine: {architecture: "my_module:MyNet", epochs: 20, learning_rate: 0.001, options: {hidden: 32}}
# learning_rate is the peak of the schedule, which is one_cycle, linear or constant. optimizer is adam or muon.
# kernel_size, dilation_growth, depth and width give the shape. null is the default for the cycles' length.
# max_cycles shortens each epoch to that many cycles, drawn afresh.
# On few recordings a network needs enough steps (min_cycles in each epoch), inputs that are free of each unit's own
# levels (relative), and its last epoch, because a handful of validation cycles would often keep its first.
# The paper's CNN, DDCNN and DDCNN2 are added by those names, with a learning rate near 0.001.
networks:
  ResidualNet: {architecture: ResidualNet, epochs: 20, min_cycles: 640, max_cycles: 640, inputs: relative, keep: last, learning_rate: 0.004, kernel_size: 5, dilation_growth: 2, depth: null, width: 32}
  PyramidNet: {architecture: PyramidNet, epochs: 20, min_cycles: 640, max_cycles: 640, inputs: relative, keep: last, learning_rate: 0.007, optimizer: muon, schedule: linear, width: 24}

baselines:  # The first two read the mean, deviation, minimum and maximum of each channel in that many equal segments.
  LinearDiscriminant: {architecture: LinearDiscriminant, segments: 6}
  ExtraTrees: {architecture: ExtraTrees, segments: 6}
  IntervalQuantiles: {architecture: IntervalQuantiles, options: {features: 12000, trees: 200}}  # Trees on quantiles
  RandomKernels: {architecture: RandomKernels, options: {kernels: 2016}}  # Ridge regression on random convolutions
  Mixture:  # It pools its members' answers.
    architecture: Mixture
    options:
      members:  # Each is written as above, and is fitted six times.
      - {architecture: IntervalQuantiles}
      - {architecture: RandomKernels}
      - {architecture: LinearDiscriminant, segments: 6}
      - {architecture: ResidualNet, epochs: 4, min_cycles: 2000, max_cycles: 2000, inputs: relative, keep: last, learning_rate: 0.004}

search:  # null skips it.
  trials: 6  # The first are the networks as set above. The best is then trained for its network's epochs.
  startup_trials: 4  # Drawn at random, and never pruned
  epochs: 3  # Of each trial
  seed: 0  # Decides the draws
  spaces:  # Lowest and highest values. Shapes that do not fit the cycles are never drawn.
    ResidualNet: {kernel_size: [3, 9], dilation_growth: [1, 3], depth: [3, 7], learning_rate: [0.001, 0.01]}

evaluate:
  noise_levels: [0, 0.01, 0.03, 0.1, 0.2]  # Each model is also scored with this much added noise, as shares of full scale.
  false_alarms: 0.02  # The share of familiar cycles that may be called unfamiliar
  folds: null  # A number cross-validates the best model, keeping groups whole.
  leave_out: null  # A column of the label sheet: the best model is refitted without each of its values.

{% include "params/tracking.yaml" %}

promotion:  # A champion must also clearly beat guessing, and do no worse than the one before it. null sets no floor.
  min_cycles: 6  # That neither model learned from
  min_accuracy: null  # Of each target
  min_recall: null  # Of each class
  max_missed_faults: null  # Faults that are called ok or healthy
  max_unanswered: 0.5  # Cycles that are unfamiliar or refused
  max_undetermined: 0.5  # Cycles with no verdict on a number
