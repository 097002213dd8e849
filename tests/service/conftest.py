import pytest

from tests.service.harness import Process


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """With every default. The tests share it, and so leave no job running."""
    with Process("serve", tmp_path_factory.mktemp("service")) as process:
        yield process


@pytest.fixture
def http(service):
    return service.http
