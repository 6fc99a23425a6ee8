from bpe_cli.kernels.alphabet import *
