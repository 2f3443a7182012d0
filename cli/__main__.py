"""`python -m kernsil.cli`."""

from .app import main

raise SystemExit(main())
