"""The command line: Click and nothing else, with a module for each command."""
