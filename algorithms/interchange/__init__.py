"""Models from other libraries and their files, and models to LIBSVM."""
