from bpe_cli.kernels.learning.pairs import *
