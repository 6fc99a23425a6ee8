"""Real models on real documents, through token files. scripts/checks/published runs this."""

import itertools
import sysconfig
from pathlib import Path
from unittest import mock

import pytest
from documents import documents_in, ids_in, json_lines, packed, some_documents
from strategies import Runner
from support import read, write
from test_real_models import CORPORA, PUBLISHED, TRAINED, batches, owner_of, path_of

from bpe_cli import Tokenizer
from bpe_cli.streams.documents import whole

pytestmark = [pytest.mark.published, pytest.mark.parametrize("name", [*PUBLISHED, *TRAINED])]


@pytest.fixture(scope="module")
def documents():
    """Odd ones, source files, and the start of each corpus with three kinds of line end."""
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-c]*.py"))
    found = some_documents(100) + [path.read_bytes().decode() for path in sources]
    gaps = itertools.cycle(["\n", "\r\n", "\n\n"])
    for corpus in CORPORA:
        lines = next(batches(corpus))
        found += [next(gaps).join(lines[i : i + 25]) for i in range(0, len(lines), 25)]
    return found


def test_json_lines_go_to_a_token_file_and_back(bpe, name, documents):
    owner, tokenizer = owner_of(name), Tokenizer(path_of(name))
    rows = owner.encode(documents)
    write("in", "\ufeff" + json_lines(documents).replace("\n", "\r\n"))
    options = ["-c", path_of(name), "--field", "text"]
    bpe("apply", *options, "--to", "megatron", "-i", "in", "-o", "out")
    expected = packed([[*row, tokenizer.eos_id] for row in rows], "Hi"[len(tokenizer) > 65_499])
    assert Path("out.bin").read_bytes() == expected
    bpe("decode", *options, "--from", "megatron", "-i", "out", "-o", "text")
    assert documents_in(read("text")) == owner.decode(rows)


def test_a_whole_input_is_cut_where_no_id_changes(name, documents):
    text = "".join(documents[::4])
    with mock.patch.object(whole, "BLOCK_BYTES", 1 << 16):
        ids = Runner()("apply", "-c", path_of(name), "--whole", "--ids", text=text)
    assert ids_in(ids) == owner_of(name).encode([text])
