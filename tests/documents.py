"""Documents, small models of each kind, and the ids that each model's owner gives."""

import json
import random
import struct
from pathlib import Path

from support import DATA, sample

ODD_DOCUMENTS = [
    "",
    "\n",
    " ",
    "one\r\ntwo\r\n",
    "\n\nafter blank lines \n \n",
    "\ufeffa mark starts this\n\ufeffand this",
    "\tdef f(x):\n\t\treturn x  +  1\n",
    'a "quoted" \\ back/slash \b\f\0\x7f',
    "é ü 日本語。\n次の行 😀\u2028 \xa0x",
    "ends in a space ",
]


def some_documents(count, seed=0):
    """The odd ones, and then runs of sample sentences with all kinds of gaps."""
    rng = random.Random(seed)
    lines = [line for language in ("en", "de", "ru") for line in sample(language).splitlines()]
    gaps = [" ", "\n", "\n", "\r\n", "\n\n", "\t", "  ", " \n "]
    return ODD_DOCUMENTS + [
        "".join(rng.choice(lines) + rng.choice(gaps) for _ in range(rng.randrange(9)))
        for _ in range(count)
    ]


def json_lines(documents, field="text"):
    """Every other line has escapes for all that is not ASCII."""
    return "".join(
        json.dumps({"id": number, field: text}, ensure_ascii=number % 2 == 0) + "\n"
        for number, text in enumerate(documents)
    )


def documents_in(text, field="text"):
    return [json.loads(line)[field] for line in text.split("\n")[:-1]]


def ids_in(text):
    return [list(map(int, line.split())) for line in text.split("\n")[:-1]]


def packed(records, code):
    ids = [number for record in records for number in record]
    return struct.pack(f"<{len(ids)}{code}", *ids)


def learn_model(bpe, kind):
    """Writes the file `model`. Returns its owner's `encode`, and the id of its end token."""
    text = Path("learned from")
    text.write_bytes(json_lines(some_documents(60, seed=1)).encode())
    learn = ["learn", "--field", "text", "-i", text, "--vocab-size", 700]
    if kind == "raw":
        import sentencepiece

        bpe(*learn, "--scheme", "raw", "-o", "model")
        bpe("export", "--to", "sentencepiece", "-c", "model", "-o", "owner")
        owner = sentencepiece.SentencePieceProcessor(model_file="owner")
        return owner.encode, owner.eos_id()
    if kind == "sentencepiece":
        import sentencepiece

        with open("model", "wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                input=[DATA / "sample.en", DATA / "sample.de"],
                model_writer=file,
                model_type="bpe",
                vocab_size=500,
                byte_fallback=True,
                normalization_rule_name="identity",
                remove_extra_whitespaces=False,
                minloglevel=2,
            )
        owner = sentencepiece.SentencePieceProcessor(model_file="model")
        return owner.encode, owner.eos_id()
    import tokenizers

    learned = bpe(*learn, "--scheme", kind).out
    model = json.loads(bpe("export", "--to", "huggingface", "-c", "-", stdin=learned).out)
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    end = {"id": len(model["model"]["vocab"]), "content": "<|endoftext|>", "special": True, **flags}
    model["added_tokens"] = model["added_tokens"] or [end]
    Path("model").write_bytes(json.dumps(model).encode())
    owner = tokenizers.Tokenizer.from_file("model").compile()
    return lambda text: list(owner.encode(text).ids), owner.token_to_id("<|endoftext|>")
