"""The toolkits' own readers. Each gives the ids of lines of units, and those of its controls."""

import importlib.util
import os
import subprocess
import sys
import types
from pathlib import Path

from support import write

PADDING, UNKNOWN, START, END = CONTROLS = "<pad>", "<unk>", "<s>", "</s>"


def old_python(*arguments, stdin=b""):
    """Run the Python 3.10 that has Marian and fairseq's commands, and return its output."""
    command = [os.environ["OLD_PYTHON"], "-E", *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, timeout=600)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


def fairseq(path, lines):
    # Its packages' `__init__` fail after Python 3.10, and the dictionary needs neither.
    if "fairseq" not in sys.modules:
        (folder,) = importlib.util.find_spec("fairseq").submodule_search_locations
        for name, place in [("fairseq", folder), ("fairseq.data", f"{folder}/data")]:
            sys.modules[name] = types.ModuleType(name)
            sys.modules[name].__path__ = [place]
    from fairseq.data.dictionary import Dictionary

    known = Dictionary.load(path)
    ids = [known.encode_line(line, add_if_not_exist=False, append_eos=False) for line in lines]
    return [line.tolist() for line in ids], (known.pad(), known.unk(), known.bos(), known.eos())


def sockeye(path, lines):
    from sockeye import data_io, utils, vocab

    known = vocab.vocab_from_json(path)  # which checks the controls, and that no id is missing
    ids = [data_io.tokens2ids(utils.get_tokens(line), known) for line in lines]
    return ids, tuple(map(known.get, CONTROLS))


def opennmt(path, lines):
    import torch

    # PyTorch has removed this, and eole uses it on one function that its vocabulary never calls.
    torch.jit.script = lambda function: function
    from eole.constants import DefaultTokens as names
    from eole.inputters.inputter import build_vocab

    settings = types.SimpleNamespace(
        src_vocab=path,
        src_vocab_size=1 << 20,
        src_words_min_frequency=0,
        share_vocab=True,
        vocab_size_multiple=8,
        pad_token=names.PAD,
        unk_token=names.UNK,
        bos_token=names.BOS,
        eos_token=names.EOS,
        decoder_start_token=names.BOS,
    )
    known = build_vocab(settings, {"src": []})["src"]
    controls = known([names.PAD, names.UNK, names.BOS, names.EOS])
    return [known(line.split(" ")) for line in lines], tuple(controls)


def joeynmt(path, lines):
    from joeynmt.helpers import read_list_from_file
    from joeynmt.vocabulary import Vocabulary

    tokens = {"unk": UNKNOWN, "pad": PADDING, "bos": START, "eos": END}
    settings = types.SimpleNamespace(
        **{f"{role}_token": token for role, token in tokens.items()},
        **{f"{role}_id": number for number, role in enumerate(tokens)},
        sep_token=None,
        lang_tags=[],
    )
    known = Vocabulary(read_list_from_file(Path(path)), settings)
    ids = [[known.lookup(unit) for unit in line.split(" ")] for line in lines]
    return ids, tuple(map(known.lookup, CONTROLS))


def marian(*arguments, stdin=b""):
    return old_python("-m", "pymarian", *arguments, stdin=stdin)


def marian_scores(vocabulary, lines, size):
    """Marian shows no ids. But a tiny random model scores each id differently, so two texts get
    the same scores only if their vocabularies give them the same ids."""
    text = write("marian.text", "".join(line + "\n" for line in lines))
    common = ["-m", "marian.npz", "-t", text, "-v", vocabulary, "--dim-vocabs", size]
    common += ["--cpu-threads", 1, "-w", 64, "--max-length", 1000, "--mini-batch", 1, "--quiet"]
    if not Path("marian.npz").exists():
        shape = ["--type", "lm", "--dim-emb", 16, "--dim-rnn", 16, "--seed", 1]
        marian("train", *common, *shape, "--after", "1u", "--shuffle", "none")
    return marian("score", *common, "--word-scores").decode().splitlines()
