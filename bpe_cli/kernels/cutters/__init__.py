"""The stages that cut words into units. Each is a `Cutter`: see spans.py."""
