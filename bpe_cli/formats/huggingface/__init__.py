"""Hugging Face's tokenizer.json, and the folder around it that transformers reads."""
