"""The usual detectors with their default settings, on the features in a folder. See `peers.run_peer`."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from pyod.models.ecod import ECOD
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from pyod.models.ocsvm import OCSVM
from sklearn.covariance import LedoitWolf
from sklearn.preprocessing import StandardScaler

FALSE_ALARMS = 0.02
DETECTORS = {
    "Isolation forest": IForest(contamination=FALSE_ALARMS, random_state=0),
    "Neighbours": KNN(contamination=FALSE_ALARMS),
    "Local outlier factor": LOF(contamination=FALSE_ALARMS),
    "One-class SVM": OCSVM(contamination=FALSE_ALARMS),
    "ECOD": ECOD(contamination=FALSE_ALARMS),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    data = np.load(folder / "data.npz")
    scaler = StandardScaler().fit(data["train"].astype(float))
    train, test = (scaler.transform(data[name].astype(float)) for name in ("train", "test"))
    found = {name: (each.fit(train).decision_function(test), each.threshold_) for name, each in DETECTORS.items()}
    gaussian = LedoitWolf().fit(train)
    found["Mahalanobis"] = gaussian.mahalanobis(test), np.quantile(gaussian.mahalanobis(train), 1 - FALSE_ALARMS)
    answers = {name: [scores.tolist(), (scores > threshold).tolist()] for name, (scores, threshold) in found.items()}
    (folder / "answers.json").write_text(json.dumps(answers))
