from bpe_cli.kernels.numbering import *
