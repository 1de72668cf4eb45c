recordings:
  labels: {{ files.labels | yaml }}  # A sheet, a long table or a folder, relative to this file
  targets: {{ files.targets | yaml }}  # None, because every cycle is healthy
  group: {{ files.group | yaml }}  # A column whose groups never straddle splits, such as the unit
  channels: {{ files.channels | yaml }}  # The signals to read, or null for all that hold numbers
  rate: {{ files.rate | yaml }}  # Hz, or null to take it from the files
{% include "params/reading.yaml" %}

dataset: all  # Every channel. recordings.channels chooses among them.

split:
  validation: 0.1  # The detector learns from these too.
  test: 0.1  # The share of the cycles on which its false alarms are counted
  seed: 0  # Decides which groups those are

augment:  # Training cycles are disturbed by up to this much.
  noise: 0  # A share of each channel's range
  shift: 0  # Seconds, or samples if the files have no time

{% include "params/train.yaml" %}

networks: {}  # They need labels.

baselines:  # The model is the detector of unfamiliar cycles, with no predictor.
  HealthyOnly: {architecture: HealthyOnly}

evaluate:
  noise_levels: [0, 0.01, 0.03, 0.1, 0.2]  # Each model is also scored with this much added noise, as shares of full scale.
  false_alarms: 0.02  # The share of healthy cycles that may be called unfamiliar

{% include "params/tracking.yaml" %}

promotion:  # A champion must also flag no more healthy cycles than the one before it, allowing for chance.
  min_cycles: 5  # In all
  max_false_alarms: 0.1  # Among the cycles that it did not learn, allowing for how few they are
