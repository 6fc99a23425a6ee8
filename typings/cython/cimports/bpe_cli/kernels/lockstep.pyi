from bpe_cli.kernels.lockstep import *
