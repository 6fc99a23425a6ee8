from bpe_cli.kernels.rewrite.lexicon import *
from bpe_cli.kernels.rewrite.lexicon import Lexicon

def unit_of(lexicon: Lexicon, number: int) -> int: ...
