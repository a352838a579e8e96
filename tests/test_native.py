import pytest

from tokenseam import native


@pytest.mark.law
def test_the_mode_asked_for_is_the_mode_tested(request):
    assert native.__file__.endswith(".py") == request.config.getoption("--uncompiled")
