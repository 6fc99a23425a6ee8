"""Accepting what argparse accepts, so that subword-nmt's recipes run unchanged.

That is several values after one option, and unambiguous prefixes of long options. The arguments
are rewritten into the form that Click expects: `--in a b` becomes `--input a --input b`.
"""

import re

import click

lazy from bpe_cli.cli.help import write_options

# A prefix that was enough for subword-nmt must stay enough, whatever options bpe adds.
SUBWORD_NMT_OPTIONS = {
    "learn": "input output symbols min-frequency dict-input total-symbols num-workers verbose",
    "joint-learn": "input output symbols separator write-vocabulary min-frequency total-symbols "
    "num-workers verbose",
    "apply": "input codes merges output separator vocabulary vocabulary-threshold dropout "
    "glossaries seed num-workers",
    "vocab": "input output",
}

NO_VALUE = "\0"  # for an option whose value can be left out; no argument can hold it


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, self._rewrite(ctx, args))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_options(self, ctx, formatter)

    def _rewrite(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = {
            flag: option
            for option in self.get_params(ctx)
            if isinstance(option, click.Option)
            for flag in option.opts
        }
        rewritten: list[str] = []
        repeatable = None  # the flag that a bare value belongs to
        files: dict[str, str] = {}  # by flag, for the options that take only one
        remaining = iter(args)
        while (argument := next(remaining, None)) is not None:
            if argument == "--":
                return [*rewritten, argument, *remaining]
            if not _is_flag(argument):
                rewritten += [repeatable, argument] if repeatable else [argument]
                continue
            flag, value = _split(argument)
            flag = self._complete(ctx, flag, list(options))
            option = options.get(flag)
            repeatable = flag if option and option.multiple else None
            if option is None or option.is_flag:
                rewritten.append(flag if value is None else argument)
            else:
                if value is None and option.flag_value == NO_VALUE:
                    following = list(remaining)
                    is_left_out = not following or _is_flag(following[0])
                    remaining = iter([NO_VALUE] * is_left_out + following)
                if value is None:
                    value = next(remaining, None)
                    if value in options and not ctx.resilient_parsing:  # as from `-o $UNSET -v`
                        raise click.UsageError(f"{flag} needs a value, not the option {value}", ctx)
                flag = max(option.opts, key=len)  # Click imports difflib for any short one
                takes_one_file = isinstance(option.type, click.Path) and not option.multiple
                if takes_one_file and value and files.setdefault(flag, value) != value:
                    raise click.UsageError(f"{flag} takes one file, but was given twice", ctx)
                rewritten += [flag] if value is None else [flag, value]
        return rewritten

    def _complete(self, ctx: click.Context, prefix: str, flags: list[str]) -> str:
        if prefix in flags or not prefix.startswith("--"):
            return prefix
        matches = [flag for flag in flags if flag.startswith(prefix)]
        inherited = SUBWORD_NMT_OPTIONS.get(self.name or "", "").split()
        matches = [flag for flag in matches if flag[2:] in inherited] or matches
        if len(matches) > 1 and not ctx.resilient_parsing:
            raise click.UsageError(f"{prefix} is ambiguous: {' or '.join(matches)}?", ctx)
        return matches[0] if matches else prefix


def _is_flag(argument: str) -> bool:
    return argument.startswith("-") and not re.fullmatch(r"-[\d.]*", argument)


def _split(argument: str) -> tuple[str, str | None]:
    """The flag, and the value of `--symbols=5`, `-s5` or `-s=5`."""
    if argument.startswith("--"):
        flag, equals, value = argument.partition("=")
        return flag, value if equals else None
    return argument[:2], argument[2:].removeprefix("=") if argument[2:] else None
