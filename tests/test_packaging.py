"""pyproject.toml, the pins, the imports and the wheel agree with each other."""

import ast
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions, requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PACKAGES = ["orchestrator", "trainables", "analysis", "search_spaces"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
PINS = [Requirement(line) for line in (ROOT / "requirements.txt").read_text().splitlines() if line[0] != "#"]


def declared(extras):
    return [Requirement(line) for line in PROJECT["dependencies"] + [d for e in extras for d in EXTRAS[e]]]


def applies(requirement, extras=()):
    return not requirement.marker or any(requirement.marker.evaluate({"extra": e}) for e in ("", *extras))


def names(requirements):
    return {canonicalize_name(requirement.name) for requirement in requirements}


def test_the_pins_are_what_the_declared_dependencies_need_and_no_more():
    pinned = {canonicalize_name(pin.name): next(iter(pin.specifier)).version for pin in PINS if applies(pin)}
    needed, unread = set(), declared(EXTRAS)
    while unread:
        wanted = unread.pop()
        if wanted not in needed:
            needed.add(wanted)
            version = pinned.get(canonicalize_name(wanted.name))
            assert version and wanted.specifier.contains(version, prereleases=True), (
                f"{wanted}: run make lock"
            )
            unread += [r for r in map(Requirement, requires(wanted.name) or ()) if applies(r, wanted.extras)]
    assert set(pinned) == names(needed), "run make lock"


def test_every_library_that_the_source_imports_is_declared():
    imported = set()
    for file in (file for package in PACKAGES for file in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    providers, allowed = packages_distributions(), names(declared(EXTRAS.keys() - {"dev"}))
    libraries = imported - set(PACKAGES) - sys.stdlib_module_names
    assert {name for name in libraries if not allowed & set(map(canonicalize_name, providers[name]))} == set()


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    for package in PACKAGES:
        shutil.copytree(
            ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files


def test_the_citation_and_the_changelog_name_this_version():
    assert f"\nversion: {PROJECT['version']}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {PROJECT['version']}" in (ROOT / "CHANGELOG.md").read_text("utf-8")
