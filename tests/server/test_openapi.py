import pytest

from scripts import page_types


@pytest.fixture
def document(api):
    return api.get("/schema/openapi.json").json()


def operations_of(document):
    return [operation for path in document["paths"].values() for operation in path.values()]


def test_every_field_and_parameter_says_what_it_means(document):
    described = {
        f"{name}.{field}": about
        for name, schema in document["components"]["schemas"].items()
        for field, about in schema.get("properties", {}).items()
    }
    for operation in operations_of(document):
        described[operation["operationId"]] = operation
        described |= {
            f"{operation['operationId']}?{each['name']}": each for each in operation.get("parameters", ())
        }
    assert len(described) > 900
    assert [name for name, about in described.items() if not about.get("description", " ")[:1].strip()] == []


def test_the_routes_go_by_task_with_the_ledgers_first(document):
    tags = list(dict.fromkeys(operation["tags"][0] for operation in operations_of(document)))
    assert tags == [tag["name"] for tag in document["tags"]]
    assert (tags[0], next(iter(document["paths"]))) == ("Ledger", "/sessions")


def test_a_route_declares_its_files_and_its_refusals(document):
    def answers(method, path):
        return document["paths"][path][method]["responses"]

    assert set(answers("get", "/health")) == {"200", "400", "503", "4XX"}
    assert "`bill_changed`" in answers("post", "/statements")["409"]["description"]
    assert set(answers("post", "/sessions/{session_id}/activity")) > {"401", "403", "404", "413"}
    assert set(answers("get", "/calendar.ics")["200"]["content"]) == {"text/calendar"}
    statement = answers("get", "/statements/{statement_id}")
    assert set(statement["200"]["content"]) == {"application/json", "text/html", "text/csv"}
    assert document["components"]["schemas"]["Failure"]["required"] == ["code", "error"]


def test_the_pages_types_are_those_of_the_openapi_document(api):
    current = page_types.typescript(api.get("/schema/openapi.json").json())
    assert page_types.FILE.read_text() == current, "Run `uv run python -m scripts.page_types`."


def test_a_body_is_required_only_if_one_of_its_fields_is(api):
    paths = api.get("/schema/openapi.json").json()["paths"]
    assert paths["/sessions"]["post"]["requestBody"]["required"]
    assert not paths["/sessions/{session_id}/end"]["post"]["requestBody"]["required"]
