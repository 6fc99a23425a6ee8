from bpe_cli.kernels.rewrite.short_words import *
