from bpe_cli.kernels.units.strings import *
