simulate:
  plant: ../../data/plant
  regime: wear
  cycles: 10000
  further_cycles: 4000
  calibration_cycles: 2400
  unseen_cycles: 100
  seed: 0

dataset: B
split: {validation: 0.05, test: 0.05, seed: 0}
augment: {noise: 0.03, shift: 1.1}
train: {seeds: [0], batch_size: 32, accelerator: auto, devices: 1, precision: auto}

networks:
  ResidualNet: {architecture: ResidualNet, epochs: 40, learning_rate: 0.004, kernel_size: 5, depth: 6, width: 32}

baselines:  # For numbers, the linear baseline is ridge regression.
  LinearDiscriminant: {architecture: LinearDiscriminant, segments: 32}
  ExtraTrees: {architecture: ExtraTrees, segments: 32}

evaluate:
  noise_levels: [0, 0.01, 0.03, 0.1, 0.2]

tracking: {experiment: gear-wear, model: gear-wear}

promotion:
  min_cycles: 500
  min_accuracy: 0.85
  min_recall: null
  max_missed_faults: 0.02
  max_error: 0.1  # Of the span, over all cycles, those where the gear hardly moves included
