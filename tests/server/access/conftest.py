import pytest

ADMIN_TOKEN = "the-admin-token-0123456789"


@pytest.fixture(autouse=True)
def shares_everything(monkeypatch, home):
    monkeypatch.setenv("MINUTEBOOK_SHARED_PROJECTS", "*")


@pytest.fixture
def api(serve):
    return serve(token=ADMIN_TOKEN, read_token="the-read-token-0123456789")


@pytest.fixture
def join(api):
    """Makes a token, and returns an HTTP client that sends it."""

    def with_new_token(person, role="member"):
        made = api.post("/tokens", json={"person": person, "role": role}).raise_for_status().json()
        client = api.as_holder_of(made["token"])
        client.token, client.token_id = made["token"], made["id"]
        return client

    return with_new_token


@pytest.fixture
def ana(join):
    return join("ana")


@pytest.fixture
def bob(join):
    return join("bob")
