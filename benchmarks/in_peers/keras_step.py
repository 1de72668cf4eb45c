"""Prints the seconds of one training step of the paper's 1-DDCNN in Keras on TensorFlow."""

import statistics
import time

import keras
import numpy as np

layers = [
    keras.layers.Conv1D(filters, 40, padding="same", dilation_rate=2**n, activation="relu")
    for n, filters in enumerate((4, 16, 16, 32, 32, 1))
]
dense = [
    keras.layers.Flatten(),
    keras.layers.Dense(256, activation="relu"),
    keras.layers.Dense(6, activation="softmax"),
]
model = keras.Sequential([keras.Input((3201, 3)), *layers, *dense])
model.compile("adam", "sparse_categorical_crossentropy")
assert model.count_params() == 897_355

rng = np.random.default_rng(0)
batch = rng.standard_normal((32, 3201, 3), dtype=np.float32), rng.integers(6, size=32)
seconds = []
for _ in range(10):
    started = time.perf_counter()
    model.train_on_batch(*batch)
    seconds.append(time.perf_counter() - started)
print(statistics.median(seconds[3:]))
