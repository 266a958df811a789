"""One command that times viscot-server against the other ways to run two passes."""
