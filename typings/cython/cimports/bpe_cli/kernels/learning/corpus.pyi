from bpe_cli.kernels.learning.corpus import *
