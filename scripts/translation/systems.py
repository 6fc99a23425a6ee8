"""The systems that can be compared, and their names on the command line."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from segmenting import Segmented, Segmenter
from settings import Settings, parse_setting


@dataclass(frozen=True)
class System:
    kind: str
    segment: Callable[[Segmenter, int | None], Segmented]
    size: int | None
    backs_off: bool = False
    own_settings: tuple[str, ...] = ()  # such as "seed=2"

    @property
    def name(self) -> str:
        sized = self.kind if self.size is None else f"{self.kind}:{self.size}"
        return ",".join([sized, *self.own_settings])

    @property
    def has_whole_words(self) -> bool:
        return self.segment is Segmenter.words

    def settings(self, common: Settings) -> Settings:
        return replace(common, **dict(map(parse_setting, self.own_settings)))


# The sizes of BPE give the target about as many units as the word model has.
SYSTEMS = {
    system.kind: system
    for system in [
        System("wunk", Segmenter.words, 8000),
        System("wdict", Segmenter.words, 8000, backs_off=True),
        System("chars", Segmenter.characters, None),
        System("bigrams", Segmenter.bigrams, 2000),
        System("bpe", Segmenter.separate_bpe, 8000),
        System("joint-bpe", Segmenter.joint_bpe, 10000),
        System("bpe-dropout", Segmenter.joint_bpe_with_dropout, 10000),
        System("raw", Segmenter.raw, 10000),
        System("sentencepiece", Segmenter.sentencepiece, 10000),
    ]
}


def parse_system(text: str) -> System:
    """`bpe` has its default size, `bpe:500` has 500 merges, and `bpe:500,seed=2` its own seed."""
    sized, *own_settings = text.split(",")
    kind, colon, size = sized.partition(":")
    if kind not in SYSTEMS:
        raise ValueError(f"{kind!r} is not one of {', '.join(SYSTEMS)}")
    system = replace(SYSTEMS[kind], own_settings=tuple(own_settings))
    system.settings(Settings())  # A bad setting should fail before anything is trained.
    if not colon:
        return system
    if system.size is None:
        raise ValueError(f"{kind} takes no size")
    if not size.isdecimal() or int(size) == 0:
        raise ValueError(f"the size in {text!r} is not a positive number")
    return replace(system, size=int(size))
