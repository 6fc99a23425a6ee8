"""Reading records that are not lines: a field of JSON Lines or Parquet, or a whole input."""
