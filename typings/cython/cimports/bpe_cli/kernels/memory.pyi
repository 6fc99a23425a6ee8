from bpe_cli.kernels.memory import *
