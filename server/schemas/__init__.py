"""The bodies of requests and replies: the public contract."""
