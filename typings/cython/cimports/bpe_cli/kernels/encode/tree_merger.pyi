from bpe_cli.kernels.encode.tree_merger import *
