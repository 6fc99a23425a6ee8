"""Each peer's fastest way from JSON Lines to a flat array of ids, as `bpe apply --to bin` writes.

python token_peers.py NAME DOCUMENTS MODEL END_ID DTYPE OUTPUT
"""

import sys

import numpy

BATCH_BYTES = 8 << 20


def batches(path):
    import msgspec

    decoder = msgspec.json.Decoder(msgspec.defstruct("Record", [("text", str)]))
    with open(path, "rb") as file:
        while lines := file.read(BATCH_BYTES) + file.readline():
            yield [record.text for record in decoder.decode_lines(lines)]


# Each of these yields arrays of ids, with the offset at which each document ends.
def gigatoken(path, model):
    from gigatoken import JsonlFileSource, Tokenizer

    layout = Tokenizer(model).encode_files(JsonlFileSource([path], field="text")).layout
    ids, offsets = numpy.asarray(layout.content.data), numpy.asarray(layout.offsets.data)
    for first in range(0, len(offsets) - 1, 256):  # in parts, which stay in the CPU's cache
        part = offsets[first : first + 257]
        yield ids[part[0] : part[-1]], part[1:] - part[0]


def tokenizers(path, model):
    from tokenizers import Tokenizer

    compiled = Tokenizer.from_file(model).compile()
    for batch in batches(path):
        encodings = compiled.encode_batch(batch, add_special_tokens=False)
        arrays = [numpy.from_dlpack(encoding.ids_dlpack) for encoding in encodings]
        yield numpy.concatenate(arrays), numpy.cumsum(list(map(len, arrays)))


def fastokens(path, model):
    from fastokens._native import Tokenizer

    return flat_batches(Tokenizer.from_file(model), path)


def snaptokens(path, model):
    from snaptokens._native import Tokenizer

    return flat_batches(Tokenizer.from_file(model), path)


def flat_batches(tokenizer, path):
    for batch in batches(path):
        ids, offsets = tokenizer.encode_batch_flat(batch)
        yield numpy.frombuffer(ids, numpy.uint32), numpy.frombuffer(offsets, numpy.int64)[1:]


def main(name, path, model, end, dtype, output):
    with open(output, "wb") as file:
        for ids, ends in globals()[name](path, model):
            parts = numpy.split(ids.astype(dtype, copy=False), ends[:-1])
            last = numpy.array([int(end)], dtype)
            file.write(numpy.concatenate([array for part in parts for array in (part, last)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
