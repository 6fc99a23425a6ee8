from bpe_cli.kernels.tournament import *
