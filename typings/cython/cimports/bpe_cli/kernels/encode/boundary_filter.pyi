from bpe_cli.kernels.encode.boundary_filter import *
