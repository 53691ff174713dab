"""scikit-learn estimators: thin adapters over `colsift.select` and `colsift.cluster`."""
