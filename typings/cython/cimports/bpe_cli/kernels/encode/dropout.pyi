from bpe_cli.kernels.encode.dropout import *
