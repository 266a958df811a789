"""VCoT (Rose et al. 2023): write and illustrate the steps that a sequence leaves out."""
