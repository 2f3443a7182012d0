from .plots import write_report  # noqa: F401
