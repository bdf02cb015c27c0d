"""The READMEs' commands and snippets run, and print what the pages show."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("NPUREF_BUILD_DIR", ROOT / "build"))


def blocks(language, page="README.md"):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("block", blocks("console"), ids=lambda block: block.split()[3])
def test_command_prints_what_is_shown(block, tmp_path):
    command, *shown = block.splitlines()
    words = [re.sub("^build/", f"{BUILD}/", word) for word in shlex.split(command)[2:]]
    environment = os.environ | {"NPUREF_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [BUILD / "npuref", *words], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1, done.stderr
    for line in shown:
        assert line.removesuffix(" ...") in done.stdout


@pytest.mark.parametrize("block", blocks("python"), ids=lambda block: block.split()[1])
def test_snippet_runs(block, tmp_path, monkeypatch):
    if "import torch" in block:
        assert block == (ROOT / "examples/golden/test_rms_norm.py").read_text()
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(block, names)
    if "test_rms_norm" in names:
        names["test_rms_norm"]()
    else:
        assert names["mxscale"].shape == (8, 112, 2)


@pytest.mark.parametrize("language", ["console", "python"])
def test_chinese_page_shows_the_same(language):
    assert blocks(language, "README.zh-CN.md") == blocks(language)


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\(([\w./-]+\.\w+)[#)]", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
