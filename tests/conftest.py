import json
import os
from pathlib import Path

import jax
import pytest


@pytest.fixture(scope="session")
def samples():
    """The folder of providers' real files, which their licences keep out of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the folder of sample data is not beside the checkout")
    return folder


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def maunder_json(capsys):
    """Run a command that must succeed, and return its JSON object."""
    from maunder.cli import main

    def run(*arguments):
        status = main([*map(str, arguments), "--json"])
        output = capsys.readouterr()
        assert status == 0, output.err
        return json.loads(output.out)

    return run


@pytest.fixture
def maunder_error(capsys):
    """Run a command that must fail, and return its one-line message."""
    from maunder.cli import main

    def run(*arguments):
        status = main([*map(str, arguments)])
        message = capsys.readouterr().err.splitlines()[-1]
        assert status != 0
        assert message.startswith("maunder: error:")
        return message

    return run
