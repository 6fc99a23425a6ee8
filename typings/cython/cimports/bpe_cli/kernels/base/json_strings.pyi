from bpe_cli.kernels.base.json_strings import *
