"""docs/architecture.md leads to code that is there."""

import re
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")
LINKS = sorted(set(re.findall(r"\[`([\w.]+)`\]\(\.\./(affectfusion/[\w/]+)\.py\)", PAGE)))


def test_every_link_to_the_code_is_checked():
    assert len(re.findall(r"`\]\(\.\./affectfusion/", PAGE)) == PAGE.count("(../affectfusion/") > 0


@pytest.mark.parametrize(("name", "path"), LINKS)
def test_a_linked_name_is_in_its_module(name, path):
    module = import_module(path.removesuffix("/__init__").replace("/", "."))
    assert attrgetter(name)(module)
