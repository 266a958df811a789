"""The loaded models, the traffic to them, and their shares of the GPU."""
