"""What the data folder keeps beside its jobs: uploads, and the catalog of trained models."""
