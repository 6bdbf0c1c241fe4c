"""What the classifier, the regressor and `distill` share.

`labels` and `weighting` read what is known of the cases. `training` chooses filters by `entropy`
or `elimination`, adds a regression's `trends`, and fits the ridge. `imitation` fits a distilled
classifier to the whole one. `estimator` is the public face of that, with scikit-learn's
`conventions` and an `explanation`.
"""
