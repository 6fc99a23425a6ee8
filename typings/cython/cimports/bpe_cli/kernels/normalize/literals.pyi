from bpe_cli.kernels.normalize.literals import *
