"""Write the dashboard's types from the server's OpenAPI document. A test fails while they are stale."""

import json
from pathlib import Path
from typing import Any

import httpx

from scripts.harness import Sandbox

FILE = Path(__file__).parents[1] / "types/api.d.ts"

_HEADING = "// Generated from the OpenAPI document by `uv run python -m scripts.page_types`.\n"
_PLAIN = {"integer": "number", "number": "number", "string": "string", "boolean": "boolean", "null": "null"}

Schema = dict[str, Any]


def typescript(document: Schema) -> str:
    schemas = document["components"]["schemas"]
    return "\n".join([_HEADING, *(_declaration(name, schemas[name]) for name in sorted(schemas))])


def _declaration(name: str, schema: Schema) -> str:
    if "properties" not in schema:
        return f"export type {name} = {_type(schema)};\n"
    fields = [
        f"  {field}{'' if field in schema['required'] else '?'}: {_type(kind)};\n"
        for field, kind in schema["properties"].items()
    ]
    return f"export interface {name} {{\n{''.join(fields)}}}\n"


def _type(schema: Schema) -> str:
    match schema:
        case {"$ref": address}:
            return address.rpartition("/")[2]
        case {"const": value}:
            return json.dumps(value)
        case {"enum": values}:
            return " | ".join(map(json.dumps, values))
        case {"oneOf": choices}:
            return " | ".join(map(_type, choices))
        case {"prefixItems": items}:
            return f"[{', '.join(map(_type, items))}]"
        case {"items": item}:
            return f"Array<{_type(item)}>"
        case {"additionalProperties": value}:
            return f"Record<string, {_type(value)}>"
        case {"type": str(name)} if name in _PLAIN:
            return _PLAIN[name]
    return "unknown"


if __name__ == "__main__":
    with Sandbox() as box, box.serve("--no-sync") as server:
        FILE.write_text(typescript(httpx.get(f"{server.url}/schema/openapi.json", trust_env=False).json()))
