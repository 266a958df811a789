"""The Python client. `viscot.clients` exports its public names."""
