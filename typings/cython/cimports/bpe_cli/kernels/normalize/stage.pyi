from bpe_cli.kernels.normalize.stage import *
