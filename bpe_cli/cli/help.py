"""How `--help` groups a command's options. The common ones come first, under no other heading."""

import click

# Each heading says which schemes or tasks its options are for.
GROUPS = {
    "What a record is (a line, by default)": "columns field whole dict-input",
    "Ids": "ids toolkit bos eos allow-special keep-ids alphabet-from",
    "Sampling, for training data": "dropout seed",
    "Several languages": "parity temperature",
    "Vocabulary filter (not byte-level)": "vocabulary vocabulary-threshold",
    "Protected text (chars and paper; terms also when learning raw)": "glossaries glossary-file",
    "For chars and paper": "separator tabs-in-words total-symbols transliterate",
    "For raw": "normalize",
    "For byte-level schemes, and when learning raw": "split-digits max-length",
    "For byte-level schemes (gpt2, cl100k and o200k)": "pattern special",
    "Running": "num-workers verbose help",
}
HEADING_OF = {f"--{name}": heading for heading, names in GROUPS.items() for name in names.split()}
# In these commands, `--vocabulary` is an input of their own and no filter.
OWN_OPTIONS = {"export": "--vocabulary", "ngrams": "--vocabulary"}


def write_options(command: click.Command, ctx: click.Context, page: click.HelpFormatter) -> None:
    rows: dict[str, list[tuple[str, str]]] = {"Options": [], **{heading: [] for heading in GROUPS}}
    for option in command.get_params(ctx):
        if row := option.get_help_record(ctx):
            flag = max(option.opts, key=len)
            is_own = OWN_OPTIONS.get(command.name or "") == flag
            rows["Options" if is_own else HEADING_OF.get(flag, "Options")].append(row)
    for heading, listed in rows.items():
        if listed:
            with page.section(heading):
                page.write_dl(listed, col_max=26)
