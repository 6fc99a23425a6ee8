"""Dictionaries: the files in which translation toolkits keep each unit's id."""
