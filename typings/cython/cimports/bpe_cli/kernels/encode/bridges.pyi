from bpe_cli.kernels.encode.bridges import *
