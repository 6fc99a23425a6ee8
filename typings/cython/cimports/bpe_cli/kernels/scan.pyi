from bpe_cli.kernels.scan import *
