"""What a Tokenizer runs: a model's kernels, each made when it is first needed."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from bpe_cli.errors import OptionError
from bpe_cli.jobs.rewrites import new_cache
from bpe_cli.kernels.encode.dropout import DropoutRng
from bpe_cli.kernels.rewrite.id_lists import IdSegmenter, ListMaker
from bpe_cli.kernels.rewrite.segmenter import Cache, Segmenter
from bpe_cli.kernels.rewrite.unit_list import UnitLister
from bpe_cli.model.decoding import Decoding
from bpe_cli.model.model import Model
from bpe_cli.model.notations import Decoder
from bpe_cli.model.numbering import Numbering
from bpe_cli.model.segmentation import Segmentation

Part = TypeVar("Part")

MOST_SHARED_NUMBERS = 1 << 20


class on_first_use(Generic[Part]):
    """Python 3.11's `cached_property` takes a lock, which a fork can leave held for ever."""

    def __init__(self, make: Callable[[Any], Part]) -> None:
        self._make = make

    def __get__(self, owner: object, kind: type) -> Part:
        part: Part = vars(owner).setdefault(self._make.__name__, self._make(owner))
        return part


class Compiled:
    """The read-only parts and the caches, which threads share."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def numbering(self) -> Numbering:
        if self.model.ids is None:
            scheme = self.model.scheme.name
            raise OptionError("ids", f"must name a dictionary, since {scheme} codes hold no ids")
        return self.model.ids

    @on_first_use
    def to_units(self) -> Segmentation:
        return Segmentation.of(self.model)

    @on_first_use
    def to_ids(self) -> Segmentation:
        _ = self.numbering  # which is an error if there is none
        return self.to_units.writing_ids(binary=True)

    @on_first_use
    def lists(self) -> ListMaker:
        return ListMaker(min(max(self.to_ids.numbers) + 1, MOST_SHARED_NUMBERS))

    @on_first_use
    def unit_cache(self) -> Cache:
        return new_cache()

    @on_first_use
    def id_cache(self) -> Cache:
        return new_cache()

    @on_first_use
    def dropout_unit_cache(self) -> Cache:
        return new_cache()

    @on_first_use
    def dropout_id_cache(self) -> Cache:
        return new_cache()

    @on_first_use
    def from_ids(self) -> Decoding:
        return Decoding.of(self.model._replace(ids=self.numbering))


class Engine(threading.local):
    """Each thread that uses it runs `__init__` again, and so gets scratch space of its own."""

    def __init__(self, shared: Compiled) -> None:
        self.shared = shared

    @on_first_use
    def segmenter(self) -> Segmenter:
        return self.shared.to_units.segmenter()

    @on_first_use
    def id_segmenter(self) -> IdSegmenter:
        to_ids = self.shared.to_ids
        return IdSegmenter(to_ids.scanner, to_ids.chain(), self.shared.id_cache, self.shared.lists)

    @on_first_use
    def lister(self) -> UnitLister:
        return self.shared.to_units.unit_lister()

    @on_first_use
    def dropping_segmenter(self) -> tuple[Segmenter, DropoutRng]:
        chain, rng = self.shared.to_units.dropout_chain()
        return Segmenter(self.shared.to_units.scanner, chain), rng

    @on_first_use
    def dropping_id_segmenter(self) -> tuple[IdSegmenter, DropoutRng]:
        shared = self.shared
        chain, rng = shared.to_ids.dropout_chain()
        return IdSegmenter(shared.to_ids.scanner, chain, shared.dropout_id_cache, shared.lists), rng

    @on_first_use
    def dropping_lister(self) -> tuple[UnitLister, DropoutRng]:
        chain, rng = self.shared.to_units.dropout_chain()
        return UnitLister(self.shared.to_units.scanner, chain), rng

    @on_first_use
    def decoder(self) -> Decoder:
        return self.shared.from_ids.decoder()
