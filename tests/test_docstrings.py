"""Every public name says what it takes and gives, and is on a page of the site."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

from maunder import plots, pomp

API = Path(__file__).parents[1] / "docs" / "api"
PAGES = "".join(page.read_text() for page in API.glob("*.md"))
SHOWN = set(re.findall(r"(?m)^::: (\S+)", PAGES))
PLOTS = sorted(file.stem for file in Path(plots.__file__).parent.glob("[a-z]*.py"))
MODULES = ["pomp", "pomp.probes", "results", "scores", "kp", "kp.aurora", "kp.compartment"]
MODULES += ["bayes", "data", "cycle", "drag", "report"]
MODULES += [f"plots.{name}" for name in PLOTS]


def public(path):
    module = pomp.probes if path == "pomp.probes" else import_module(f"maunder.{path}")
    own = [n for n, x in vars(module).items() if getattr(x, "__module__", "") == module.__name__]
    found = {name: getattr(module, name) for name in getattr(module, "__all__", own)}
    return {
        name: item
        for name, item in found.items()
        if name[0] != "_" and (inspect.isroutine(item) or inspect.isclass(item))
    }


def lacking(item):
    """The arguments, or a result's fields, that its docstring leaves out; and `Returns`."""
    item = item.__call__ if item is pomp.Draw else item  # users call one, and never make one
    text, signature = inspect.cleandoc(item.__doc__ or ""), inspect.signature(item)
    missing = set(signature.parameters) - {"self", *re.findall(r"(?m)^    \**(\w+): \S", text)}
    if not inspect.isclass(item) and signature.return_annotation not in (None, "None"):
        missing |= {"Returns"} - set(re.findall(r"(?m)^(\w+):$", text))
    return missing if text else {"a docstring"}


@pytest.mark.parametrize("path", MODULES)
def test_every_public_name_gives_its_arguments_and_result(path):
    items = public(path)
    assert items
    assert not {name: lack for name, item in items.items() if (lack := lacking(item))}
    assert f"maunder.{path}" in SHOWN or {f"maunder.{path}.{name}" for name in items} <= SHOWN


def test_examples_that_show_a_result_give_it():
    """The others would each compile an algorithm, so only their syntax is checked."""
    given = {"aurora": import_module("maunder.kp.aurora")}
    exec(re.search(r"(?s)```python\n(.*?)```", (API / "models.md").read_text())[1], given)
    runner = doctest.DocTestRunner()
    for name, item in (pair for path in MODULES for pair in public(path).items()):
        test = doctest.DocTestParser().get_doctest(item.__doc__ or "", given, name, None, 0)
        for example in test.examples:
            compile(example.source, name, "exec")
        if any(example.want for example in test.examples):
            runner.run(test)
    failed, tried = runner.summarize()
    assert tried
    assert not failed
