"""Making and reading dictionaries, for the tests of ids."""

from collections import namedtuple
from pathlib import Path

from support import DATA, write

from bpe_cli import Tokenizer
from bpe_cli.cli.program import program
from bpe_cli.options import ModelOptions, load_model
from bpe_cli.reporter import Reporter
from bpe_cli.streams.fileset import FileSet

Listed = namedtuple("Listed", "ids padding unknown start end")

TOOLKITS = ["fairseq", "marian", "sockeye", "opennmt", "joeynmt"]


def succeed(*arguments):
    """Run a command in this process, where only its files matter."""
    assert not program.main([*map(str, arguments)], standalone_mode=False)


def learn(path, scheme, language="en", merges=150, *options):
    text = DATA / f"sample.{language}"
    succeed("learn", "--scheme", scheme, "-s", merges, "-i", text, "-o", path, *options)
    return path


def export(to, codes, path, *options):
    """Returns the file with the ids."""
    succeed("export", "--to", to, "-c", codes, "-o", path, *options)
    return f"{path}/tokenizer.json" if to == "transformers" else path


def applied(codes, text, *options):
    """The units of each line, or with `--ids` their ids."""
    succeed("apply", "-c", codes, "-i", write("in", text), "-o", "out", *options)
    lines = Path("out").read_bytes().decode().removesuffix("\n").split("\n")
    kind = int if "--ids" in options else str
    return [[kind(unit) for unit in line.split(" ") if unit] for line in lines]


def numbering_in(dictionary, codes="codes"):
    model = load_model(ModelOptions(codes, ids=dictionary), FileSet(), Reporter())
    return Listed(dict(Tokenizer(codes, ids=dictionary).vocabulary), *model.controls)


def hugging_face(path):
    """tokenizers 1.0 compiles what it loads; 0.23 does not."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(path)
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
