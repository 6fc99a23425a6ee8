from bpe_cli.kernels.writers import *
