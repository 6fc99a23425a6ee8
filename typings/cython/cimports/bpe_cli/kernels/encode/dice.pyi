from bpe_cli.kernels.encode.dice import *
