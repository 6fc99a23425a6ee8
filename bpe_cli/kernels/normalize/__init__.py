"""The stages that rewrite a block before it is split: normalisers and added tokens."""
