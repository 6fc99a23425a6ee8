from bpe_cli.kernels.spans import *
