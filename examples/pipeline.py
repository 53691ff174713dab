"""A scikit-learn pipeline: k-means on the wine data with 500 noise columns appended."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from colsift import FSelect, StructureSelect

wine, cultivar = load_wine(return_X_y=True)
table = np.hstack([wine, np.random.default_rng(0).normal(size=(len(wine), 500))])

scores = {}
for name, selector in (
    ("all", "passthrough"),
    ("fselect", FSelect()),
    ("structure", StructureSelect()),
):
    pipeline = make_pipeline(selector, StandardScaler(), KMeans(3, n_init=10, random_state=0))
    scores[name] = adjusted_rand_score(cultivar, pipeline.fit_predict(table))
    print(f"{name:10} {pipeline[-1].n_features_in_:4} columns, ARI {scores[name]:.2f}")

assert max(scores, key=scores.get) == "structure"
