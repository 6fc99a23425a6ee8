from bpe_cli.kernels.counts import *
