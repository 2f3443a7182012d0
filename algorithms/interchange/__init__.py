"""Models from and to other libraries: scikit-learn and LIBSVM."""
