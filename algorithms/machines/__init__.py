"""The supervised kernel machines, as scikit-learn estimators."""
