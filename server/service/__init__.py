"""A request body in, events out. Routes and jobs are built on it, and it knows no HTTP."""
