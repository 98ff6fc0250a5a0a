import pytest


@pytest.fixture
def project(pytester, monkeypatch, engine_url):
    """An empty project whose test runs use this run's engine."""
    monkeypatch.setenv("QPP_SEARCH_TEST_URL", engine_url)
    monkeypatch.delenv("QPP_SEARCH_TEST_ENGINE", raising=False)
    return pytester
