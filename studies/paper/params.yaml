simulate:
  plant: ../../data/plant
  regime: ideal
  cycles: 1800
  further_cycles: 1800
  calibration_cycles: 1200
  unseen_cycles: 0
  seed: 0

dataset: B
split: {validation: 0.1, test: 0.1, seed: 0}
augment: {noise: 0, shift: 0}
train: {seeds: [0, 1, 2, 3, 4], batch_size: 32, accelerator: auto, devices: 1, precision: auto}

networks:
  # Table 9. Kernel 40 is also in Table 11.
  DDCNN-40-B: {architecture: DDCNN, dataset: B, epochs: 15, learning_rate: 0.0005, kernel_size: 40}
  DDCNN-30-B: {architecture: DDCNN, dataset: B, epochs: 15, learning_rate: 0.0005, kernel_size: 30}
  DDCNN-50-B: {architecture: DDCNN, dataset: B, epochs: 15, learning_rate: 0.0005, kernel_size: 50}
  DDCNN-60-B: {architecture: DDCNN, dataset: B, epochs: 15, learning_rate: 0.0005, kernel_size: 60}
  DDCNN-70-B: {architecture: DDCNN, dataset: B, epochs: 15, learning_rate: 0.0005, kernel_size: 70}
  # Table 11
  DDCNN-40-A: {architecture: DDCNN, dataset: A, epochs: 15, learning_rate: 0.0005, kernel_size: 40}
  DDCNN2-A: {architecture: DDCNN2, dataset: A, epochs: 15, learning_rate: 0.0005}
  DDCNN2-B: {architecture: DDCNN2, dataset: B, epochs: 15, learning_rate: 0.0005}
  CNN-A: {architecture: CNN, dataset: A, epochs: 100, learning_rate: 1.0e-5, schedule: constant}
  CNN-B: {architecture: CNN, dataset: B, epochs: 100, learning_rate: 1.0e-5, schedule: constant}
  # The 1-DCNN with the recipe that the dilated networks get
  CNN-one-cycle-A: {architecture: CNN, dataset: A, epochs: 15, learning_rate: 0.0005}
  CNN-one-cycle-B: {architecture: CNN, dataset: B, epochs: 15, learning_rate: 0.0005}

baselines:
  LinearDiscriminant-A: {architecture: LinearDiscriminant, dataset: A, segments: 32}
  LinearDiscriminant-B: {architecture: LinearDiscriminant, dataset: B, segments: 32}
  ExtraTrees-A: {architecture: ExtraTrees, dataset: A, segments: 32}
  ExtraTrees-B: {architecture: ExtraTrees, dataset: B, segments: 32}

evaluate:
  noise_levels: [0, 0.01, 0.03, 0.1, 0.2]

tracking: {experiment: paper, model: null}
promotion: null
