"""The files that hold a model. Each format has its reader beside its writer."""
