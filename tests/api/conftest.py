import pytest


@pytest.fixture(autouse=True)
def in_a_new_folder(lakefold, monkeypatch):
    monkeypatch.setenv("LAKEFOLD", str(lakefold.binary))
    monkeypatch.chdir(lakefold.folder)
