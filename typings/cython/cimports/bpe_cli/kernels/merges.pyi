from bpe_cli.kernels.merges import *
