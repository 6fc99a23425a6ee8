from bpe_cli.kernels.encode.character_merger import *
