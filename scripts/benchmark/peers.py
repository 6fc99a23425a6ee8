"""Each peer's fastest path, as a program: `python peers.py NAME ARGUMENTS...`.

Imports are inside the functions, so that a peer pays only for its own.
"""

import sys
from contextlib import nullcontext

STRING_BYTES = 1 << 16
STRINGS_PER_BATCH = 128


def batches(path):
    """Lists of multi-line strings, which the Rust tools encode faster than single lines."""
    with open(path, "rb") as file:
        while True:
            chunks = (file.read(STRING_BYTES) + file.readline() for _ in range(STRINGS_PER_BATCH))
            if not (batch := [chunk.decode() for chunk in chunks if chunk]):
                return
            yield batch


def gigabpe(text, vocabulary_size, threads, output):
    from gigabpe import train_tokenizer

    train_tokenizer(
        [text],
        int(vocabulary_size),
        output,
        pretokenizer="whitespace",
        end_of_word_suffix="</w>",
        threads=int(threads),
    )


def documents(path):
    import json

    with open(path, "rb") as file:
        for line in file:
            yield json.loads(line)["text"]


def write_ranks(ranks, output):
    from base64 import b64encode

    with open(output, "wb") as file:
        file.writelines(b"%s %d\n" % (b64encode(token), rank) for token, rank in ranks)


def rustbpe(path, size, pattern, output):
    from rustbpe import Tokenizer

    tokenizer = Tokenizer()
    tokenizer.train_from_iterator(documents(path), int(size), pattern=pattern)
    write_ranks(tokenizer.get_mergeable_ranks(), output)


def bpeasy(path, size, pattern, output):
    from bpeasy import train_bpe

    write_ranks(train_bpe(documents(path), pattern, 128, int(size)).items(), output)


def gigatoken_learn(path, size, output):
    """Its trainer has only GPT-2's pattern."""
    from gigatoken import JsonlFileSource, train_bpe

    tokens, _ = train_bpe(JsonlFileSource([path], field="text"), int(size), [])
    write_ranks(((token, rank) for rank, token in tokens.items()), output)


def tokenizers(text, model, output):
    import numpy
    from tokenizers import Tokenizer
    from tokenizers.pre_tokenizers import WhitespaceSplit

    tokenizer = Tokenizer.from_file(model)
    if model == "words.json":  # this is far quicker than the pattern in our export
        tokenizer.pre_tokenizer = WhitespaceSplit()
    compiled = tokenizer.compile()
    with open(output, "wb") as file:
        for batch in batches(text):
            for encoding in compiled.encode_batch(batch):
                file.write(numpy.from_dlpack(encoding.ids_dlpack))


def fastokens(text, model, output):
    from fastokens._native import Tokenizer

    write_flat(Tokenizer.from_file(model), text, output)


def snaptokens(text, model, output):
    from snaptokens._native import Tokenizer

    write_flat(Tokenizer.from_file(model), text, output)


def splintr(text, model, output):
    from splintr import from_json

    write_flat(from_json(model), text, output)


def write_flat(tokenizer, text, output):
    with open(output, "wb") as file:
        for batch in batches(text):
            file.write(tokenizer.encode_batch_flat(batch)[0])


def gigatoken(text, model, output):
    from gigatoken import Tokenizer

    tokenizer = Tokenizer(model) if model.endswith(".json") else Tokenizer.from_tiktoken(model)
    with open(output, "wb") as file:
        file.write(tokenizer.encode_files(text).layout.content.data)


def tiktoken_encoding(ranks):
    """The file `pattern` says how to split."""
    from tiktoken import Encoding
    from tiktoken.load import load_tiktoken_bpe

    with open("pattern", encoding="utf-8") as file:
        pattern, ranks = file.read(), load_tiktoken_bpe(ranks)
    return Encoding("model", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})


def tiktoken(text, ranks, threads, output):
    from concurrent.futures import ThreadPoolExecutor

    encoding = tiktoken_encoding(ranks)
    with open(output, "wb") as file, ThreadPoolExecutor(int(threads)) as pool:
        for batch in batches(text):
            file.writelines(pool.map(encoding.encode_to_numpy, batch))


def sentencepiece_learn(text, vocabulary_size, threads, output):
    from sentencepiece import SentencePieceTrainer

    with open(output, "wb") as model:
        SentencePieceTrainer.train(
            input=text,
            model_writer=model,
            model_type="bpe",
            vocab_size=int(vocabulary_size),
            character_coverage=1.0,
            normalization_rule_name="identity",
            split_by_unicode_script=False,
            split_by_number=False,
            num_threads=int(threads),
            minloglevel=2,
        )


def sentencepiece_raw_learn(text, vocabulary_size, threads, output):
    """With the defaults that the raw scheme is like. Takes paths, or lines and an open file."""
    from sentencepiece import SentencePieceTrainer

    with open(output, "wb") if isinstance(output, str) else nullcontext(output) as model:
        SentencePieceTrainer.train(
            **{"input" if isinstance(text, str) else "sentence_iterator": text},
            model_writer=model,
            model_type="bpe",
            vocab_size=int(vocabulary_size),
            byte_fallback=True,
            normalization_rule_name="identity",
            num_threads=int(threads),
            minloglevel=2,
        )


def sentencepiece_apply(text, model, threads, output):
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_file=model)
    with open(text, encoding="utf-8") as lines, open(output, "w", encoding="utf-8") as file:
        while batch := lines.readlines(STRING_BYTES * STRINGS_PER_BATCH):
            encoded = processor.encode(batch, out_type=str, num_threads=int(threads))
            file.writelines(" ".join(pieces) + "\n" for pieces in encoded)


def pyonmttok(text, codes, threads, output):
    from pyonmttok import Tokenizer

    tokenizer = Tokenizer("space", bpe_model_path=codes, joiner="@@", joiner_annotate=True)
    tokenizer.tokenize_file(text, output, num_threads=int(threads))


def process_line(module, text, codes, output):
    """A Python loop over the lines, with either package's BPE class."""
    from importlib import import_module

    with open(codes, encoding="utf-8") as file:
        bpe = import_module(module).BPE(file)
    with (
        open(text, encoding="utf-8", newline="\n") as lines,
        open(output, "w", encoding="utf-8", newline="\n") as file,
    ):
        for line in lines:
            file.write(bpe.process_line(line))


def learn_bpe(text, merges, output):
    """Our own Python API, on an open text file as toolkits call it."""
    from bpe_cli import learn_bpe

    with open(text, encoding="utf-8", newline="\n") as lines:
        learn_bpe(lines, output, int(merges))


def tokenizers_parity(merges, output, *texts):
    """Needs tokenizers 0.23. `texts` are the inputs and then their development texts."""
    import json

    from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE(end_of_word_suffix="</w>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"[ \t\r\n]+"), "removed")
    trainer = trainers.ParityBpeTrainer(
        int(merges),
        variant="window",
        min_frequency=2,
        end_of_word_suffix="</w>",
        show_progress=False,
    )
    readers = [batches(text) for text in texts]
    half = len(texts) // 2
    trainer.train_from_iterator(tokenizer, readers[:half], readers[half:])
    pairs = json.loads(tokenizer.to_str())["model"]["merges"]
    with open(output, "w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{left} {right}\n" for left, right in [("#version:", "0.2"), *pairs])


def learn_raw(text, size, output):
    """Our own Python API."""
    from bpe_cli import learn

    learn(text, output, scheme="raw", vocab_size=int(size))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
