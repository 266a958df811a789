"""The application over HTTP: the only folder beside `cluster` that knows FastAPI."""
