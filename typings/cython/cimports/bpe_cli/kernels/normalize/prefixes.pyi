from bpe_cli.kernels.normalize.prefixes import *
