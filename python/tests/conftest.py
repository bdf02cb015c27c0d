def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests that need torch")


def pytest_ignore_collect(collection_path, config):
    return collection_path.name == "test_torch.py" and not config.getoption("--full") or None
