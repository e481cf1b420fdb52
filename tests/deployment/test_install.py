"""The package as users get it, away from the checkout."""

import json
import shutil
import subprocess
import sys

import halide as hl
import pytest
from uv import find_uv_bin

import kmeta
from tests.support.cases import ROOT
from tests.support.service import Service


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_wheel(folder):
    run(find_uv_bin(), "build", "--wheel", "--out-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def as_git_url(folder):
    """A repository of the working tree, so that changes are tested before they are committed."""
    if shutil.which("git") is None:
        pytest.skip("git is not installed")
    repository = folder / "repository"
    shutil.copytree(ROOT / "app", repository / "app")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
        "-c",
        "commit.gpgsign=false",
    ]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(*git, *arguments, cwd=repository)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [as_wheel, as_git_url])
def test_a_halide_image_goes_through_an_installed_kmeta(tmp_path, source):
    uv, installed = find_uv_bin(), tmp_path / "env/bin/kmeta"
    pins = run(
        uv,
        "export",
        "--frozen",
        "--no-default-groups",
        "--no-emit-project",
        "--no-hashes",
        cwd=ROOT,
    )
    (tmp_path / "pins.txt").write_text(pins)
    run(uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(
        uv,
        "pip",
        "install",
        "--python",
        "env",
        "--constraint",
        "pins.txt",
        source(tmp_path),
        cwd=tmp_path,
    )
    assert list(tmp_path.glob("env/lib/*/site-packages/kmeta/py.typed"))

    image = hl.Buffer(hl.UInt(16), [640, 480, 3])
    (tmp_path / "image.json").write_text(kmeta.Buffer.from_object(image).to_json())
    with Service(tmp_path, command=[installed, "serve"]) as service:
        for arguments in (
            "encode image.json -o image.bin",
            "crop image.bin --min 8,16,1 --extent 64,32,2 -o part.bin",
            "decode part.bin",
        ):
            printed = run(installed, *arguments.split(), "--server", service.url, cwd=tmp_path)
        assert service.http.get("/static/inspector.js").status_code == 200
    expected = kmeta.Buffer.from_object(image.cropped([(8, 64), (16, 32), (1, 2)]))
    assert json.loads(printed) == expected.model_dump()
