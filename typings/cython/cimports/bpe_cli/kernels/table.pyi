from bpe_cli.kernels.table import *
