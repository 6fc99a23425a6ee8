from bpe_cli.kernels.chain import *
