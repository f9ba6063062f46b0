"""Torch modules. Import these only to train, export or run on CUDA."""
