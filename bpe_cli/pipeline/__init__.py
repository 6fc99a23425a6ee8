"""A model compiled to kernels: the stages that take text to units and ids, and back."""
