"""Runs the manual's examples as they stand in the Markdown."""

import doctest
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest

from pages import PAGES, ROOT, Block, anchors, blocks, links

LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def shell(script: str) -> tuple[int, str]:
    """The exit status, and both streams as a terminal shows them."""
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
        check=False,
    )
    return done.returncode, done.stdout.replace("\ufeff", "")


def succeed(script: str, place: str) -> None:
    status, output = shell(script)
    assert status == 0, f"{place}: exit status {status} from\n{script}\n{output}"


def run_console(block: Block) -> None:
    before, *steps = re.split(r"^\$ ((?:.*\\\n)*.*)\n", block.text, flags=re.MULTILINE)
    assert steps and not before, f"{block.place}: a console block starts with '$ '"
    for command, shown in zip(steps[::2], steps[1::2], strict=True):
        status, output = shell(command)
        failure = f"{block.place}: $ {command}\ngave exit status {status} and\n{output}"
        assert (status != 0) == shown.startswith("softmargin: "), failure
        assert doctest.OutputChecker().check_output(shown, output, LOOSELY), failure


def run_pycon(block: Block, names: dict[str, Any]) -> None:
    test = doctest.DocTestParser().get_doctest(block.text, names, block.place, block.place, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=LOOSELY).run(test, clear_globs=False)
    assert attempted and not failed, block.place
    names.update(test.globs)


def run_cpp(snippets: list[Block], prefix: Path) -> None:
    """Each snippet opens a scope inside the last. The project is the one that the C++ page shows."""
    text = "".join(f'{{\n#line 1 "{block.place}"\n{block.text}' for block in snippets)
    include = re.compile(r"^#include .*$", re.MULTILINE)
    source = [*include.findall(text), "int main()", include.sub("", text), "}" * len(snippets)]
    (project,) = (block for block in blocks(ROOT / "docs/cpp.md") if block.language == "cmake")
    Path("main.cpp").write_text("\n".join(source))
    Path("CMakeLists.txt").write_text(project.text)
    succeed(f"cmake -B b -DCMAKE_PREFIX_PATH='{prefix}'; cmake --build b; b/my_program", snippets[0].place)


def run_blocks(found: Iterable[Block]) -> list[Block]:
    """Returns the C++ snippets, which run last and together."""
    names: dict[str, Any] = {}
    snippets = []
    for block in found:
        if "file" in block.marks:
            Path(block.marks["file"]).write_text(block.text, encoding="utf-8")
        elif block.language == "sh":
            succeed(block.text, block.place)
        elif block.language == "console":
            run_console(block)
        elif block.language == "python":
            exec(compile(block.text, block.place, "exec"), names)  # noqa: S102
        elif block.language == "pycon":
            run_pycon(block, names)
        elif block.language == "cpp":
            snippets.append(block)
        else:
            assert block.language in ("text", "cmake"), (
                f"{block.place}: name a language that can run, or text"
            )
    return snippets


@pytest.fixture(scope="session")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", os.environ["SOFTMARGIN_BUILD"], "--prefix", folder], check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for example in ROOT.glob("docs/examples/*customers.csv"):
        shutil.copy(example, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    # CI runs as root, and may have fewer cores than an example has ranks.
    for name in ("ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe"):
        monkeypatch.setenv(f"OMPI_{name}", "1")


@each_page
@pytest.mark.filterwarnings("error::UserWarning")
def test_examples_run(page: Path, folder: None, request: pytest.FixtureRequest) -> None:
    if snippets := run_blocks(block for block in blocks(page) if not block.why_not_run):
        run_cpp(snippets, request.getfixturevalue("prefix"))


@pytest.mark.parametrize(
    "block", [block for page in PAGES for block in blocks(page) if block.why_not_run], ids=lambda b: b.place
)
def test_block_that_cannot_run_here(block: Block, capsys: pytest.CaptureFixture[str]) -> None:
    if block.language == "sh":
        subprocess.run(["bash", "-n"], input=block.text.encode(), check=True)
    with capsys.disabled():  # in GoogleTest's form, which `./dev test` gathers
        print(f"\n{block.place}: Skipped\n{block.place} is not run: {block.why_not_run}")
    pytest.skip(str(block.why_not_run))


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sh", "false | cat\ntrue\n"),
        ("console", "$ echo 1\n2\n"),
        ("console", "$ echo 1\n"),
        ("console", "$ false\n"),
        ("python", "assert False\n"),
        ("pycon", ">>> 1\n2\n"),
        ("", "softmargin devices\n"),
    ],
)
def test_a_wrong_example_fails(language: str, text: str, folder: None) -> None:
    with pytest.raises(AssertionError):
        run_blocks([Block("planted", language, text, {})])


@each_page
def test_links_lead_somewhere(page: Path) -> None:
    for link in links(page):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_every_option_is_in_the_manual() -> None:
    manual = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    commands = "train predict explain sweep tune convert validate compare generate devices"
    status, output = shell(f"for command in {commands}; do softmargin $command --help; done")
    option = re.compile(r"--[a-z][a-z-]+")
    assert status == 0 and "--gamma" in output
    assert set(option.findall(output)) - set(option.findall(manual)) == set()
