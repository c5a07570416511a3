"""Holds the sources to cmake/Layout.cmake, which says what each folder may include."""

import functools
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LONGEST_FOLDER = 4000
# Any folder of their part, or of a later one, may include these, if it may include what they do.
PUBLIC = ["passes/include", "plugin/include"]
UMBRELLA = ROOT / "symbolic/rule.h"
TORCH_HEADER = re.compile(r"torch/(?!version)|ATen/|caffe2/")
SYSTEM_HEADER = re.compile(r"sys/|(dlfcn|execinfo|fcntl|link|pthread|signal|unistd)\.h")


def read_layout():
    layout = {}
    for call in re.findall(
        r"jit2onnx_folder\((.*?)\)", (ROOT / "cmake/Layout.cmake").read_text(), re.S
    ):
        folder, *words = call.split()
        layout[folder] = lists = {}
        for word in words:
            if word.isupper():
                latest = lists[word] = []
            else:
                latest.append(word)
    return layout


LAYOUT = read_layout()
SOURCES = [
    path
    for part in ("symbolic", "passes", "plugin")
    for path in sorted((ROOT / part).rglob("*"))
    if path.suffix in (".h", ".cpp")
]


def folder_of(path):
    return "/".join(path.relative_to(ROOT).parts[:2])


def sources_in(folder):
    return [path for path in SOURCES if folder_of(path) == folder]


@functools.cache
def usable_by(folder):
    return {folder}.union(*map(usable_by, LAYOUT[folder].get("USES", [])))


def outside_headers(path):
    return re.findall(r"^#include <(.*?)>", path.read_text(), re.M)


@functools.cache
def reached_from(path):
    """The file, and every header of the project that it includes at any depth."""
    reached = {path}
    for name in re.findall(r'^#include "(.*?)"', path.read_text(), re.M):
        (header,) = (ROOT / base / name for base in ["", *PUBLIC] if (ROOT / base / name).exists())
        reached |= reached_from(header)
    return reached


def test_every_source_is_in_a_folder_of_the_layout():
    assert {folder_of(path) for path in SOURCES if path != UMBRELLA} == {*LAYOUT, *PUBLIC}


@pytest.mark.parametrize("folder", LAYOUT)
def test_folder_includes_only_what_it_may(folder):
    public = {"symbolic": [], "passes": PUBLIC[:1], "plugin": PUBLIC}[folder.split("/")[0]]
    allowed = {*usable_by(folder), *public}
    if "symbolic/registry" in allowed and folder != "symbolic/registry":
        allowed.add(folder_of(UMBRELLA))
    strays = {
        f"{source.name} includes {header.relative_to(ROOT)}"
        for source in sources_in(folder)
        for header in reached_from(source)
        if folder_of(header) not in allowed
    }
    assert strays == set()


@pytest.mark.parametrize("folder", LAYOUT)
def test_only_sources_that_need_torch_get_its_header(folder):
    lists = LAYOUT[folder]
    for source in sources_in(folder):
        name = str(source.relative_to(ROOT / folder))
        gets = name in lists.get("TORCH_IN", []) or (
            "TORCH" in lists and name not in lists.get("EXCEPT", [])
        )
        needs = any(
            TORCH_HEADER.match(header)
            for path in reached_from(source)
            for header in outside_headers(path)
        )
        assert source.suffix == ".h" or gets == needs, name


@pytest.mark.parametrize("folder", [f for f in LAYOUT if f != "symbolic/ops"])
def test_folder_is_not_too_long(folder):
    assert sum(len(path.read_text().splitlines()) for path in sources_in(folder)) <= LONGEST_FOLDER


def test_system_calls_are_in_one_place():
    callers = [path for path in SOURCES if any(map(SYSTEM_HEADER.match, outside_headers(path)))]
    assert callers == [ROOT / "symbolic/support/system.cpp"]
