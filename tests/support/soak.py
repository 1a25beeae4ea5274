import pytest

only_in_soak = pytest.mark.skipif("not config.getoption('--soak')", reason="runs in `make soak`")


def cases(every, quick):
    """Parameters of which `make test` runs the `quick` ones, and `make soak` all."""
    return [pytest.param(*case, marks=() if case in quick else only_in_soak) for case in every]
