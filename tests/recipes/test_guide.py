"""Every recipe of the guide runs as it is written, and prints what it shows.

A page's blocks run in order in one folder. A block after `<!-- needs: hub -->` runs only in the
tests with that marker.
"""

import re
import shutil
import subprocess

import pytest
from support import DATA, ROOT, read, sample, write

PAGES = sorted((ROOT / "docs" / "guide").glob("*.md"))
BLOCK = r"(?ms)^(?:<!-- needs: (\w+) -->\n)?```(sh|console|python)\n(.*?)^```"


def blocks_of(page):
    return re.findall(BLOCK, read(page))


def shell(script):
    result = subprocess.run(["bash", "-euo", "pipefail", "-c", script], capture_output=True)
    assert result.returncode == 0, f"{script}\n{result.stderr.decode()}"
    return result.stdout.decode()


def run_page(page, needs=""):
    """Return the names that its Python blocks define."""
    shutil.copytree(DATA, "data")
    shutil.copytree(ROOT / "scripts", "scripts")
    shell(blocks_of(ROOT / "docs/guide/corpora.md")[0][2])  # which makes train.en and the others
    names = {}
    for needed, language, code in blocks_of(page):
        if needed not in ("", needs):
            continue
        if language == "python":
            exec(code, names)
        elif language == "sh":
            shell(code)
        else:
            for command, shown in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", code):
                assert shell(command) == shown, command
    return names


@pytest.mark.posix("bash")
@pytest.mark.parametrize(
    "page, needs",
    [
        pytest.param(
            page,
            needs,
            id=f"{page.stem} {needs}",
            marks=[getattr(pytest.mark, needs)] if needs else [],
        )
        for page in PAGES
        for needs in sorted({needed for needed, _, _ in blocks_of(page)})
    ],
)
def test_a_page_runs(page, needs):
    run_page(page, needs)


@pytest.mark.toolkits
def test_the_data_loader_gives_new_dropout_in_each_epoch(tmp_path, monkeypatch):
    import torch

    run_page(page := ROOT / "docs/guide/python.md")
    (code,) = (code for needs, _, code in blocks_of(page) if needs == "toolkits")
    write("example.py", "import bpe_cli\n" + code)  # the loader's workers import it
    monkeypatch.syspath_prepend(tmp_path)
    from example import loader, tokenizer

    def epoch():
        rows = [row for source, _ in loader for row in source]
        return {tokenizer.decode(row): row[row != tokenizer.pad_id].tolist() for row in rows}

    first, second = epoch(), epoch()
    assert first.keys() == second.keys() == set(sample("en").splitlines())
    assert first != second

    flat = tokenizer.encode_batch(list(first), flat=True)
    torch.frombuffer(flat.ids, dtype=torch.int32)[0] = 5
    assert flat.ids[0] == 5


@pytest.mark.weights
def test_the_resized_model_is_as_before_but_for_its_new_rows():
    import torch
    from transformers import AutoModelForCausalLM

    names = run_page(ROOT / "docs/guide/extending.md", "weights")
    old, new = names["old"], names["new"]
    before, after = (
        AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        for name in ("SmolLM2", "SmolLM2-ru")
    )
    assert after.config.vocab_size == len(new) == len(old) + 100

    english = old("The train is late", return_tensors="pt")
    logits = after(**english).logits
    torch.testing.assert_close(logits[..., : len(old)], before(**english).logits, atol=1e-3, rtol=0)

    unit = max(new.encode(sample("ru")))
    parts = old.encode(new.decode([unit]))
    rows = after.get_input_embeddings().weight
    assert unit >= len(old) and len(parts) > 1
    torch.testing.assert_close(rows[unit], rows[parts].mean(dim=0))


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
