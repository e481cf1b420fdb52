"""The manual's examples are run, and its tables are held to the code."""

import ctypes
import doctest
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kmeta
from kmeta.core.errors import STATUS_BY_CODE
from kmeta.operations.codes import SEVERITY_BY_CODE
from kmeta.operations.table import OPERATIONS
from kmeta.server.settings import Settings
from tests.support.cases import GOLDEN_BLOBS, ROOT

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("examples/*/*.md")),
]
OPERATIONS_PAGE = ROOT / "docs/operations.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def each_page(language=None):
    pages = [page for page in PAGES if language is None or blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def working_folder(page, copy):
    shutil.copytree(ROOT / "examples", copy / "examples")
    in_docs = page.is_relative_to(ROOT / "docs")
    return copy / ("examples/documents" if in_docs else page.parent.relative_to(ROOT))


def shell(command, folder, url, stderr=subprocess.STDOUT):
    for sign, program in (("curl ", "curl"), (".cu", "nvcc")):
        if re.search(rf"{re.escape(sign)}\b", command) and shutil.which(program) is None:
            pytest.skip(f"{program} is not installed")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = ["bash", "-c", command.replace("localhost:8000", url)]
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "text": True}
    return subprocess.run(script, stdout=subprocess.PIPE, stderr=stderr, **options).stdout


@each_page("console")
def test_commands_print_what_is_shown(page, service, tmp_path):
    folder = working_folder(page, tmp_path)
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        assert shell(command, folder, service.url).strip() == shown.strip(), command


@each_page("pycon")
def test_python_examples_print_what_is_shown(page, service):
    text = "\n".join(blocks(page, "pycon")).replace("http://localhost:8000", service.url)
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(examples) == (0, len(examples.examples))


def test_the_three_forms_of_an_operation_agree(service, monkeypatch):
    monkeypatch.chdir(folder := ROOT / "examples/documents")
    [block] = blocks(OPERATIONS_PAGE, "text")
    forms = dict(line.split(maxsplit=1) for line in block.splitlines())
    expected = eval(forms["python"], {"kmeta": kmeta, "Path": Path}).model_dump(mode="json")
    for command in (forms["shell"] + " --json", forms["curl"]):
        assert json.loads(shell(command, folder, service.url, subprocess.DEVNULL)) == expected


def test_each_operation_is_documented_with_its_fields():
    sections = re.findall(
        r"^### `(\w+)`\n\n(?:Fields: ([^.]*))?", OPERATIONS_PAGE.read_text(), re.M
    )
    assert {name: set(re.findall(r"\w+", fields)) for name, fields in sections} == {
        name: set(getattr(operation.request_type, "model_fields", ()))
        for name, operation in OPERATIONS.items()
    }


def test_the_readme_finds_its_bug_and_proves_its_cure(tmp_path):
    [program], [shown] = (blocks(ROOT / "README.md", kind) for kind in ("python", "text"))
    (file := tmp_path / "test_softmax.py").write_text(program)
    printed = shell("pytest --kmeta", tmp_path, "")
    assert " ".join(shown.split()) in " ".join(printed.split())
    file.write_text(program.replace("tl.sum(weights))", "tl.sum(weights), mask=columns < n)"))
    printed = shell("pytest --kmeta-dry --kmeta-strict --kmeta-require=races", tmp_path, "")
    assert " 1 proved in " in printed.splitlines()[-1], printed


def test_the_pages_show_the_real_file_and_picture():
    documents = ROOT / "examples/documents"
    assert blocks(ROOT / "docs/kinds/kernel.md", "json") == [(documents / "blur.json").read_text()]
    pitched = kmeta.read_document((documents / "pitched.json").read_bytes())
    assert (ROOT / "docs/view.svg").read_text() == kmeta.draw(pitched, [100, 200], [50, 60]).svg


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text().partition("## Manual")[2]
    listed = re.findall(r"^\| \[.*\]\((.*?)\)", table, re.MULTILINE)
    assert {ROOT / page for page in listed} == set(ROOT.glob("docs/*.md"))


def test_every_code_and_setting_is_documented():
    rows = set(
        re.findall(r"^\| `(\w+)` \| (\w+) \|", (ROOT / "docs/codes.md").read_text(), re.MULTILINE)
    )
    findings = set(SEVERITY_BY_CODE.items())
    assert rows == findings | {(code, str(status)) for code, status in STATUS_BY_CODE.items()}
    variables = re.findall(
        r"^\| `KMETA_(\w+)`", (ROOT / "docs/deployment.md").read_text(), re.MULTILINE
    )
    assert [name.lower() for name in variables] == list(Settings.model_fields)


@each_page()
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
            ]


@pytest.mark.skipif(shutil.which("cc") is None, reason="no C compiler is installed")
def test_the_c_reader_takes_the_golden_blobs_and_no_damaged_one(tmp_path):
    [source] = blocks(ROOT / "docs/blobs.md", "c")
    command = [
        "cc",
        "-x",
        "c",
        "-Wall",
        "-Werror",
        "-shared",
        "-fPIC",
        "-o",
        tmp_path / "reader.so",
        "-",
    ]
    subprocess.run(command, input=source, text=True, check=True)
    body_size = ctypes.CDLL(tmp_path / "reader.so").kmeta_body_size
    body_size.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p]
    body_size.restype = ctypes.c_int64
    for blob in map(Path.read_bytes, GOLDEN_BLOBS):
        magic = kmeta.decode(blob).doc.MAGIC.encode()
        assert body_size(blob, len(blob), magic) == len(blob) - 24
        for at in range(len(blob)):
            assert (
                body_size(blob[:at] + bytes([blob[at] ^ 1]) + blob[at + 1 :], len(blob), magic)
                == -1
            )
