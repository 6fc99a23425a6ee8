"""--to and --from, against the layouts. test_trainers.py has the trainers' own code."""

import itertools
import os
import struct
import subprocess
from pathlib import Path

import pytest
from documents import documents_in, ids_in, json_lines, learn_model, packed, some_documents
from support import COMMAND, read, sample, write

FIELD = ["--field", "text"]
FORMATS = ["bin", "megatron", "fairseq"]
LOW = ["-c", "codes", "--ids", "dictionary"]


@pytest.fixture(autouse=True)
def dictionary():
    """As fairseq numbers it, </s> is 2, `low` is 4, `low@@` is 5 and `er` is 6."""
    write("dictionary", "low 1\nlow@@ 1\ner 1\n")


def index(kind, lengths, code=8, width=2, bounds=None):
    count = len(lengths)
    bounds = [] if kind == "fairseq" else bounds or range(count + 1)
    counts = [count] + [len(bounds)] * bool(bounds)
    pointers = [width * end for end in itertools.accumulate(lengths, initial=0)][:-1]
    layout = f"<9sQB{len(counts)}Q{count}i{count}q{len(bounds)}q"
    return struct.pack(layout, b"MMIDIDX\0\0", 1, code, *counts, *lengths, *pointers, *bounds)


def ids_file(kind):
    return Path("out" if kind == "bin" else "out.bin")


@pytest.mark.parametrize("kind", FORMATS)
def test_the_layout_and_the_way_back(bpe, kind):
    encode, end = learn_model(bpe, "gpt2")
    documents = some_documents(300) * 30  # several blocks
    records = [[*encode(text), end] for text in documents[:310]] * 30
    write("in", json_lines(documents))
    for workers in (1, 5):
        options = ["-c", "model", *FIELD, "--num-workers", workers]
        options += ["--eos", "<|endoftext|>"] * (kind == "fairseq")
        note = bpe("apply", *options, "--to", kind, "-i", "in", "-o", "out").err
        assert ids_file(kind).read_bytes() == packed(records, "H")
        if kind != "bin":
            assert Path("out.idx").read_bytes() == index(kind, list(map(len, records)))
        assert documents_in(bpe("decode", *options, "--from", kind, "-i", "out").out) == documents
    tokens = sum(map(len, records))
    assert note == (
        f"bpe: wrote 9,300 records, {tokens:,} tokens, as uint16; "
        f"each ends in '<|endoftext|>' ({end})\n"
    )


@pytest.mark.parametrize(
    ("kind", "ids", "code", "letter"),
    [
        ("bin", 65_536, None, "H"),
        ("bin", 65_537, None, "I"),
        ("megatron", 65_499, 8, "H"),
        ("megatron", 65_500, 4, "i"),
        ("fairseq", 65_499, 8, "H"),
        ("fairseq", 65_500, 9, "I"),
    ],
)
def test_the_integer_type_follows_the_number_of_ids(bpe, kind, ids, code, letter):
    write("dictionary", "".join(f"u{number}@@ 1\n" for number in range(ids - 5)) + "low 1\n")
    bpe("apply", *LOW, "--to", kind, "-o", "out", stdin="low low\n")
    assert ids_file(kind).read_bytes() == packed([[ids - 1, ids - 1, 2]], letter)
    assert not code or Path("out.idx").read_bytes() == index(kind, [3], code)
    assert bpe("decode", *LOW, "--from", kind, "-i", "out").out == "low low\n"


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    ("text", "records"),
    [("", []), ("\n", [[2]]), ("low\r\n\n lower", [[4, 2], [2], [5, 6, 2]])],
)
def test_every_line_is_a_record(bpe, kind, text, records):
    bpe("apply", *LOW, "--to", kind, "-o", "out", stdin=text)
    assert ids_file(kind).read_bytes() == packed(records, "H")
    assert bpe("decode", *LOW, "--from", kind, "-i", "out").out.count("\n") == len(records)


def test_bin_goes_through_pipes_and_compression(bpe):
    command = [*COMMAND, "apply", *LOW, "--to", "bin", "--columns", "2", "--bos"]
    ids = subprocess.run(command, input=b"0.5\tlower\n", capture_output=True, check=True).stdout
    assert ids == packed([[0, 5, 6, 2]], "H")
    assert bpe("decode", *LOW, "--from", "bin", stdin=ids + ids[:4]).out == "lower\nlow\n"
    bpe("apply", *LOW, "--to", "bin", "-o", "out.zst", stdin="lower\n")
    assert bpe("decode", *LOW, "--from", "bin", "-i", "out.zst", "out.zst").out == "lower\n" * 2


def test_ids_that_look_like_gzip_or_an_archive(bpe):
    write("dictionary", "".join(f"u{number}@@ 1\n" for number in range(4, 0x8B20)))
    ids = packed([[0x8B1F, *[0] * 20, 2]], "H")
    assert bpe("decode", *LOW, "--from", "bin", stdin=ids).out == f"u{0x8B1F}\n"


def test_named_start_and_end_tokens_go_in_decoding(bpe):
    options = [*LOW, "--bos", "er", "--eos", "low"]
    bpe("apply", *options, "--to", "fairseq", "-o", "out", stdin="lower\n\n")
    assert Path("out.bin").read_bytes() == packed([[6, 5, 6, 4], [6, 4]], "H")
    assert bpe("decode", *options, "--from", "fairseq", "-i", "out").out == "lower\n\n"


def test_megatrons_sentences_are_joined_into_its_documents(bpe):
    Path("out.bin").write_bytes(packed([[4], [5, 6, 2], [4, 2]], "H"))
    Path("out.idx").write_bytes(index("megatron", [1, 3, 2], bounds=[0, 2, 2, 3]))
    assert bpe("decode", *LOW, "--from", "megatron", "-i", "out").out == "low lower\n\nlow\n"


def test_damaged_files_are_refused(bpe):
    def error(kind, ids, listed=b""):
        ids_file(kind).write_bytes(ids)
        Path("out.idx").write_bytes(listed)
        return bpe("decode", *LOW, "--from", kind, "-i", "out", status=1).err

    ids, good = packed([[4, 2], [5, 6, 2]], "H"), index("fairseq", [2, 3])
    assert "out: it ends within an id" in error("bin", ids + b"\4")
    assert "out, record 3: 7 is not an id" in error("bin", ids + b"\7\0")
    assert "out.bin: it is not the 10 bytes that out.idx lists" in error("fairseq", ids[2:], good)
    assert "out.idx: it is not an index in the megatron format" in error("megatron", ids, good)
    for damaged in (b"", good[:-1], good[:-8] + bytes(8), index("megatron", [2, 3])):
        assert "not an index in the fairseq format" in error("fairseq", ids, damaged)
    assert "its ids have the type 5" in error("fairseq", ids, index("fairseq", [2, 3], 5))


def test_a_pair_appears_together_or_not_at_all(bpe):
    command = ["apply", *LOW, "--to", "megatron", "-o", "out"]
    bpe(*command, stdin="low\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    bpe(*command, stdin=b"lower\n" * 400_000 + b"\xff\n", status=1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.posix("pseudo-terminals")
def test_a_terminal_gets_no_binary_output():
    import pty

    terminal, device = pty.openpty()
    for output in ("-", os.ttyname(device)):
        command = [*COMMAND, "apply", *LOW, "--to", "bin", "-o", output]
        result = subprocess.run(command, input=b"low\n", stdout=device, stderr=subprocess.PIPE)
        assert result.returncode == 2 and b"is a terminal" in result.stderr
    os.close(terminal)
    os.close(device)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["apply", "-c", "codes", "--to", "bin"], "--ids"),
        (["apply", *LOW, "--to", "megatron"], "PREFIX"),
        (["apply", *LOW, "--to", "bin", "--columns", "1,2"], "one column"),
        (["apply", *LOW, "--eos", "missing"], "'missing'"),
        (["apply", "-c", "codes", "--eos"], "names none"),
        (["apply", "-c", "codes", "--eos", "a b"], "'a b'"),
        (["decode", *LOW, "--from", "fairseq"], "PREFIX"),
        (["decode", *LOW, "--from", "bin", "--columns", 1], "--columns"),
        (["decode", *LOW, *FIELD, "--columns", 1], "--columns"),
    ],
)
def test_bad_usage(bpe, arguments, message):
    assert message in bpe(*arguments, status=2).err


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--bos", "<s>", "--eos", "</s>"], "<s> low@@ er </s>\r\n<s> </s>\n <s> low </s> "),
        (["--bos", "<2de>"], "<2de> low@@ er\r\n<2de>\n <2de> low "),
        (["--eos", "</s>"], "low@@ er </s>\r\n</s>\n low </s> "),
        (["--bos", "--eos", *LOW[2:]], "0 5 6 2\r\n0 2\n 0 4 2 "),
    ],
)
def test_start_and_end_tokens_in_text(bpe, options, expected):
    text = "lower\r\n\n low "
    assert bpe("apply", "-c", "codes", *options, stdin=text).out == expected
    assert bpe("decode", "-c", "codes", *options, stdin=expected).out == text


def test_each_column_gets_its_own_end_token(bpe):
    result = bpe("apply", *LOW, "--eos", "--columns", "1,3", stdin="low\tx\tlower\r\n")
    assert result.out == "4 2\tx\t5 6 2\r\n"


def test_token_files_hold_the_ids_that_text_does(bpe):
    bpe("learn", "--scheme", "raw", "-s", 200, "-o", "raw", stdin=sample("en"))
    options = ["apply", "-c", "raw", "--dropout", 0.2, "--seed", 1, "-i", write("in", sample("de"))]
    bpe(*options, "--to", "bin", "-o", "out")
    bpe(*options, "--ids", "--eos", "-o", "ids")
    assert Path("out").read_bytes() == packed(ids_in(read("ids")), "H")


def test_fairseq_never_gets_an_end_token_that_it_would_take_for_another(bpe):
    bpe("learn", "--scheme", "raw", "-s", 20, "-o", "raw", stdin=sample("en"))
    command = ["apply", "-c", "raw", "--to", "fairseq", "-o", "out"]
    assert "id 2 for the end token, but in the codes it is 3" in bpe(*command, status=2).err
    bpe("export", "--to", "fairseq", "-c", "raw", "-o", "dictionary")
    bpe(*command, "--ids", "dictionary", stdin="\n")
    assert Path("out.bin").read_bytes() == packed([[2]], "H")


def test_unknown_units_are_counted(bpe):
    assert ": 3\n" in bpe("apply", *LOW, "--to", "bin", "-o", "out", stdin="low x\nx x\n").err
