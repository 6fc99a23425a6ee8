"""`learn --scheme raw --normalize`."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import examples, runners, texts
from support import read, write

PARTS = ["a", "e\u0301", "é", "ａ", "ﬁ", "\xa0", "¨", "한", "\u1112\u1161", "²"]
RAW = ["learn", "--scheme", "raw"]


@examples(30)
@given(runners, texts([PARTS]), st.sampled_from(["nfc", "nfkc"]))
def test_it_equals_learning_from_normalised_text(run, text, form):
    normal = unicodedata.normalize(form.upper(), text)
    codes = run(*RAW, "--normalize", form, text=text)
    if normal.split():
        assert codes == run(*RAW, text=normal).replace("raw\n", f"raw {form}\n", 1)
        counts = run("vocab", text=text)
        assert run(*RAW, "--normalize", form, "--dict-input", text=counts) == codes
    else:
        assert codes == 1


def test_the_codes_normalise_without_a_flag_and_when_they_are_continued(bpe):
    terms = ["--glossary-file", write("terms", "＜ｘ＞\n")]
    bpe(*RAW, "--normalize", "nfkc", "--split-digits", *terms, "-o", "first", stdin="ﬁne fine")
    bpe("learn", "--continue-from", "first", "-o", "second", stdin="ｄａｙ day")
    assert read("second").startswith("#version: 1.0 raw split-digits nfkc\n")
    assert bpe("apply", "-c", "second", stdin="ｆｉｎｅ\u3000day＜ｘ＞\n").out == "▁fine ▁day <x>\n"


@pytest.mark.parametrize("first", [[], ["--normalize", "nfc"]])
def test_the_form_cannot_change_later(bpe, first):
    bpe(*RAW, *first, "-o", "first", stdin="a")
    result = bpe("learn", "--continue-from", "first", "--normalize", "nfkc", stdin="a", status=2)
    assert "not what the codes were learned with" in result.err


@pytest.mark.parametrize("settings", ["nfd", "nfc nfkc", "nfc split-digits"])
def test_an_unknown_setting_in_the_header_is_refused(bpe, settings):
    write("new", bpe(*RAW, stdin="a").out.replace("raw\n", f"raw {settings}\n", 1))
    assert "newer release" in bpe("apply", "-c", "new", status=1).err
