"""What a Tokenizer runs: a model's kernels, each made when it is first needed."""

import copyreg
import threading
from functools import cached_property

from bpe_cli.errors import OptionError
from bpe_cli.jobs.rewrites import new_cache
from bpe_cli.kernels.base.table import WordTable
from bpe_cli.kernels.count.counts import table_of, words_of
from bpe_cli.kernels.encode.dropout import DropoutRng
from bpe_cli.kernels.rewrite.id_lists import IdSegmenter, ListMaker, RecordMaker
from bpe_cli.kernels.rewrite.segmenter import Cache, Segmenter
from bpe_cli.kernels.rewrite.unit_list import UnitLister
from bpe_cli.model.model import Model
from bpe_cli.pipeline.decoding import Decoder, Decoding
from bpe_cli.pipeline.segmentation import Segmentation
lazy from bpe_cli.kernels.rewrite.unit_decoder import UnitDecoder

MOST_SHARED_NUMBERS = 1 << 20
HUGE_TEXT = 1 << 20  # the scratch space for a longer one is not kept

copyreg.pickle(WordTable, lambda table: (table_of, (words_of(table),)))


class Compiled:
    """These are the read-only parts and the caches, which threads share."""

    def __init__(self, model: Model, documents: bool) -> None:
        self.model = model
        self.documents = documents
        self.records = RecordMaker(documents, model.splitter.keeps_spaces)

    @property
    def numbered(self) -> Model:
        """It is the model, for the uses that need ids."""
        if not self.model.has_ids:
            scheme = self.model.scheme
            raise OptionError("ids", f"must name a dictionary, since {scheme} codes hold no ids")
        return self.model

    @cached_property
    def segmentation(self) -> Segmentation:
        return Segmentation.of(self.model, self.documents)

    @cached_property
    def to_units(self) -> Segmentation:
        return self.segmentation.writing_units()

    @cached_property
    def to_ids(self) -> Segmentation:
        return self.segmentation._replace(model=self.numbered).writing_ids(binary=True)

    @cached_property
    def lists(self) -> ListMaker:
        return ListMaker(min(self.numbered.units.id_limit(), MOST_SHARED_NUMBERS))

    @cached_property
    def unit_cache(self) -> Cache:
        return new_cache()

    @cached_property
    def id_cache(self) -> Cache:
        return new_cache()

    @cached_property
    def dropout_unit_cache(self) -> Cache:
        """It holds the words for which dropout skipped no merge, as does the next."""
        return new_cache()

    @cached_property
    def dropout_id_cache(self) -> Cache:
        return new_cache()

    @cached_property
    def decoding(self) -> Decoding:
        """It decodes ids, and units too unless those have separators."""
        model = self.model if self.model.has_all_units else self.numbered
        return Decoding.of(model, reads_ids=not model.has_all_units, documents=True)


class Engine:
    """One thread's scratch space."""

    def __init__(self, shared: Compiled) -> None:
        self.shared = shared

    @cached_property
    def rng(self) -> DropoutRng:
        return self.shared.segmentation.new_rng()

    @cached_property
    def segmenter(self) -> Segmenter:
        return self.shared.to_units.segmenter()

    @cached_property
    def id_segmenter(self) -> IdSegmenter:
        return self.shared.to_ids.id_segmenter(self.shared.id_cache)

    @cached_property
    def lister(self) -> UnitLister:
        return self.shared.to_units.unit_lister()

    @cached_property
    def dropout_segmenter(self) -> Segmenter:
        return self.shared.to_units.segmenter(self.rng)

    @cached_property
    def dropout_id_segmenter(self) -> IdSegmenter:
        return self.shared.to_ids.id_segmenter(self.shared.dropout_id_cache, self.rng)

    @cached_property
    def dropout_lister(self) -> UnitLister:
        return self.shared.to_units.unit_lister(self.rng)

    @cached_property
    def decoder(self) -> UnitDecoder:
        return self.shared.decoding.unit_decoder()

    @cached_property
    def separator_decoder(self) -> Decoder:
        return Decoding.of(self.shared.model, reads_ids=False).decoder()


class EnginePerThread(Engine, threading.local):
    """Each thread that uses it runs `__init__` again, and so gets scratch space of its own.

    Without a GIL only the garbage collector frees one, so a passing need takes a plain Engine.
    """
