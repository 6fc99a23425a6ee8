from bpe_cli.kernels.learning.symbols import *
