fit:  # Paths are relative to this file.
  drawings: gear.toml  # The gear's schematic
  healthy: {{ files.healthy | yaml }}  # The recordings that the plant is fitted to
  labelled: {{ files.labelled | yaml }}  # Recordings whose condition is known. They are scored and gated on, and never learned.
  rate: null  # Hz, or null to take it from the files, up to 100 Hz and 5,000 samples
  held_out: 0.25  # The last share of the healthy cycles. The fit never sees them, and false alarms are counted on them.
  refine: true  # false keeps the first guess from the drawings.
{% include "params/reading.yaml" %}

simulate:
  plant: data/fitted  # Where the fit writes it
  regime: wear  # wear sizes every part, and field gives one fault or none.
  cycles: 16000  # To split into training, validation and test cycles
  further_cycles: 1500  # Held out: from another seed, and only ever scored on
  calibration_cycles: 1500  # For probabilities, intervals and the threshold of "unfamiliar"
  unseen_cycles: 40  # Of each kind of fault that no model learns
  seed: 0  # Decides all these cycles

dataset: all  # Or the list of the sensors that the model is to read

split:
  validation: 0.025  # The share of the cycles that choose a network's epoch and shape
  test: 0.025  # The share that is only ever scored on
  seed: 0  # Decides which cycles those are

augment:  # Training cycles are disturbed by up to this much.
  noise: 0.01  # A share of full scale
  shift: {{ files.shift }}  # Seconds

{% include "params/train.yaml" %}

# Each entry is trained with Lightning. Your own torch module in my_module.py is added as
#   Mine: {architecture: "my_module:MyNet", epochs: 20, learning_rate: 0.001, options: {hidden: 32}}
# learning_rate is the peak of the schedule, which is one_cycle, linear or constant. optimizer is adam or muon.
networks:
  PyramidNet: {architecture: PyramidNet, epochs: 33, learning_rate: 0.007, optimizer: muon, schedule: linear, batch_size: 96, width: 24}

# These read the mean, deviation, minimum and maximum of each channel in that many equal segments, from max_cycles cycles.
baselines:
  LinearDiscriminant: {architecture: LinearDiscriminant, segments: 32, max_cycles: 1000}
  ExtraTrees: {architecture: ExtraTrees, segments: 32, max_cycles: 1000}

evaluate:
  noise_levels: [0.01, 0.02]  # Each model is also scored with this much added noise, as shares of full scale.
  false_alarms: 0.02  # The share of cycles that may be called unfamiliar under the most that `augment` allows
  folds: null  # A number cross-validates the best model, keeping groups whole.

{% include "params/tracking.yaml" %}

promotion:  # A champion must also clearly beat guessing, and do no worse than the one before it. null sets no floor.
  min_cycles: 100  # Simulated ones that neither model learned from, on which the next five are scored
  # One stroke hardly shows the throttle that it drains through, so such recordings get no floor on three of them.
  min_accuracy: {{ (0.85 if files.both_strokes else none) | yaml }}  # Of each target
  min_recall: {{ (0.4 if files.both_strokes else none) | yaml }}  # Of each class. Two parts that look alike share theirs.
  max_undetermined: {{ (0.75 if files.both_strokes else none) | yaml }}  # Cycles with no verdict on a number
  max_missed_faults: 0.1  # Of each part's faults, those called ok. A worse fault beside it may hide one.
  max_unanswered: 0.5  # Cycles that are unfamiliar or refused
  recorded:  # On the gear's own recordings
    max_false_alarms: 0.05  # On the held-out healthy cycles, allowing for how few they are
    min_accuracy: 0.8  # Of the condition, on those of fit.labelled
    max_missed_faults: 0.1  # Faults among those that are called ok
