from bpe_cli.kernels.utf8 import *
