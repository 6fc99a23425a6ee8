"""The same bytes as subword-nmt 0.3.8, from the same command lines."""

import io
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import (
    PLAIN_ALPHABETS,
    examples,
    runners,
    texts,
    texts_and_merges,
)
from subword_nmt import apply_bpe, learn_bpe
from support import (
    DATA,
    codes_text,
    read,
    sample,
    subword_nmt,
    write,
)

GAPS = [" "] * 8 + ["\n", "  ", " \n ", "\r\n"]  # the whitespace that subword-nmt handles well


@given(
    run=runners,
    text=texts(PLAIN_ALPHABETS, GAPS).map(lambda text: text + " ab"),  # subword-nmt needs a pair
    symbols=st.integers(1, 80),
    least=st.integers(1, 3),
    total=st.booleans(),
)
def test_learning_on_random_text(run, text, symbols, least, total):
    expected = io.StringIO()
    learn_bpe.learn_bpe(text.split("\n"), expected, symbols, least, total_symbols=total)
    options = ["-s", symbols, "--min-frequency", least] + ["-t"] * total
    assert run("learn", *options, text=text) == expected.getvalue()


@pytest.mark.parametrize("threshold", [None, 3])
@pytest.mark.parametrize("glossaries", [[], ["ab", "c+"]])
@examples(45)
@given(
    run=runners,
    case=texts_and_merges(PLAIN_ALPHABETS, gaps=GAPS),
    merges=st.sampled_from([-1, 7]),
    separator=st.sampled_from(["@@", "￭", ""]),
)
def test_applying_with_each_mix_of_options(threshold, glossaries, run, case, merges, separator):
    if threshold and glossaries and separator:
        glossaries = ["^ab$", "^c+$"]  # subword-nmt misjudges the unit before a match inside a word
    text, pairs = case
    codes = codes_text(dict.fromkeys([*pairs, ("a", "b")]))
    options = ["-c", write("c", codes), "-m", merges, "-s", separator]
    known = None
    if threshold:
        write("v", run("vocab", text=run("apply", *options, text=text)) + f"x{separator} 9\n")
        known = apply_bpe.read_vocabulary(io.StringIO(read("v")), threshold)
        options += ["--vocabulary", "v", "--vocabulary-threshold", threshold]
    options += ["--glossaries", *glossaries] if glossaries else []
    original = apply_bpe.BPE(io.StringIO(codes), merges, separator, known, glossaries)
    expected = "\n".join(map(original.process_line, text.split("\n")))
    assert run("apply", *options, text=text) == expected


@pytest.mark.parametrize(
    "recipe",
    [
        pytest.param(
            ["learn-bpe -s 150 < both > code", "apply-bpe -c code < en > out"], id="fairseq"
        ),
        pytest.param(
            [
                "learn-bpe --symbols=120 --min-frequency 3 --num-workers -1 < both > code",
                "apply-bpe --code code --num-workers 1024 --gloss Berlin '\\d+' -m -1 < de > out",
            ],
            id="marian",
        ),
        pytest.param(
            [
                "learn-joint-bpe-and-vocab --input en de -s 200 -o code --write-vocabulary ven vde",
                "apply-bpe -c code --vocabulary ven --vocabulary-threshold 2 < en > out",
                "get-vocab < out > units",
            ],
            id="sockeye",
        ),
        pytest.param(
            [
                "learn-joint-bpe-and-vocab -i en de --write-voc ven vde -s200 -t --sep=+++ -o code",
                "apply-bpe -ccode --vocabulary vde --vocabulary-t 2 -s=+++ -i de -o out",
                "get-vocab --in de --out words",
                "learn-bpe --dict --t --m 3 --s 99 --v --i words --o again",
            ],
            id="wmt17",
        ),
    ],
)
def test_a_recipe_moves_over_by_changing_the_name(bpe, tmp_path, monkeypatch, recipe):
    folders = []
    for name, run in [
        ("ours", lambda *a, stdin: bpe(*a, stdin=stdin).out),
        ("theirs", subword_nmt),
    ]:
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        write("both", read(write("en", sample("en"))) + read(write("de", sample("de"))))
        for line in recipe:
            command, _, redirections = line.partition(" < ")
            source, _, target = redirections.partition(" > ")
            output = run(*shlex.split(command), stdin=read(source) if source else "")
            write(target or "stdout", output)
        folders.append({path.name: read(path) for path in (tmp_path / name).iterdir()})
    assert folders[0] == folders[1]


@pytest.mark.parametrize("options", [["--scheme", "paper"], ["--transliterate", "iso9"]])
def test_subword_nmt_reads_our_other_codes(bpe, options):
    bpe("learn", "-s", 200, *options, "-o", "c", "-i", DATA / "sample.en", DATA / "sample.ru")
    text = sample("ru") + sample("de")
    assert bpe("apply", "-c", "c", stdin=text).out == subword_nmt(
        "apply-bpe", "-c", "c", stdin=text
    )
