"""Moving bytes: inputs, blocks of whole lines, ordered workers and whole-or-nothing outputs."""
