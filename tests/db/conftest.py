import pytest


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request):
    return request.param
