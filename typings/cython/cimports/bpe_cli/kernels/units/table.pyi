from bpe_cli.kernels.units.table import *
