from bpe_cli.kernels.learn.shard import *
