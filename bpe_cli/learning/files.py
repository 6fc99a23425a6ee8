"""Learning from files to files, as `learn`, `joint-learn` and the API all do."""

from collections.abc import Sequence

from bpe_cli.errors import OptionError
from bpe_cli.formats.models import model_file
from bpe_cli.jobs.runner import Job
from bpe_cli.learning.recipe import LearnOptions, load_recipe
from bpe_cli.learning.trainer import learn, learn_jointly
from bpe_cli.model.model import Model
from bpe_cli.model.parts import Origin
from bpe_cli.streams.files import STANDARD_STREAM
from bpe_cli.streams.fileset import FileSet
from bpe_cli.streams.inputs import Source
lazy from bpe_cli.formats.huggingface.extension import write_tokenizer_folder
lazy from bpe_cli.formats.vocabulary import write_vocabulary


def learn_to_files(
    sources: Sequence[Source],
    codes_path: str | None,
    vocabulary_paths: Sequence[str],
    options: LearnOptions,
    job: Job,
) -> Model | Origin:
    """Write the codes, if there is a path, and a vocabulary for each input, if there are paths."""
    if vocabulary_paths and len(vocabulary_paths) != len(sources):
        raise OptionError(
            "write_vocabulary",
            f"needs a path for each of the {len(sources)} inputs, but has {len(vocabulary_paths)}",
        )
    files = FileSet()
    recipe = load_recipe(sources, options, files, job.reporter)
    is_folder = recipe.start.origin is not None and recipe.start.origin.is_folder
    if is_folder and codes_path == STANDARD_STREAM:
        raise OptionError("continue_from", "is a folder, so the result is too; name it with -o")
    if codes_path is not None and not is_folder:
        _warn_of_name(codes_path, recipe.start.origin, job)
    paths = [] if codes_path is None or is_folder else [codes_path]
    with files.outputs(*paths, *vocabulary_paths) as outputs:
        learned, vocabularies = (
            learn_jointly(recipe, job) if vocabulary_paths else (learn(recipe, job), [])
        )
        if paths:
            outputs[0].write(model_file(learned) if isinstance(learned, Model) else learned.content)
        for vocabulary, output in zip(vocabularies, outputs[len(paths) :], strict=True):
            write_vocabulary(vocabulary, output.write, job.workers)
        if codes_path is not None and isinstance(learned, Origin) and is_folder:
            write_tokenizer_folder(learned, codes_path, files)
    return learned


def _warn_of_name(path: str, origin: Origin | None, job: Job) -> None:
    """We know a model by its content, but other programs go by its name."""
    misleading: tuple[str, ...]
    if origin is None:
        kind, misleading = "codes", (".json", ".spm", ".tiktoken")
    elif origin.format == "sentencepiece":
        kind, misleading = "a SentencePiece model", (".json", ".tiktoken")
    else:
        kind, misleading = "a tokenizer.json", (".model", ".spm", ".tiktoken")
    if path.endswith(misleading):
        job.reporter.warn(f"{path} will hold {kind}, despite its name; `bpe export` converts it")
