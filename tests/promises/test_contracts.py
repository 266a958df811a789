"""What users see, against the snapshots in contracts/. After a change that is meant, run

REWRITE_CONTRACTS=1 pytest tests/promises/test_contracts.py

The snapshots leave out what depends on a library's version, a module's path or the machine.
"""

import dataclasses
import inspect
import json
import os
import re
from collections import defaultdict
from importlib.metadata import entry_points
from pathlib import Path

import click
import platformdirs
import pytest
from prometheus_client.parser import text_string_to_metric_families

import viscot.clients
from support.pictures import as_url, noise
from support.scripted import ScriptedEngine
from support.serving import runtime_with, serving, wait_until
from viscot.clients.cli import main

FASTAPIS_OWN = {"HTTPValidationError", "ValidationError"}
UNDOCUMENTED = {"about", "bound", "of"}  # methods that only the project itself calls
PROTOCOLS = re.compile(r"__(init|a?enter|a?exit|a?iter|a?next|await|str|len|getitem)__")


@pytest.fixture
def runtime(tmp_path):
    return runtime_with(ScriptedEngine(), tmp_path)


def assert_unchanged(name, lines):
    path, now = Path(__file__).with_name("contracts") / name, "\n".join(lines) + "\n"
    if os.environ.get("REWRITE_CONTRACTS"):
        path.write_text(now, "utf-8")
    assert now == path.read_text("utf-8"), __doc__


def one_line(text):
    return " ".join(text.split())


def brief(schema):
    """A JSON schema, or another part of an OpenAPI document, on one line."""
    if isinstance(schema, list):
        return f"[{', '.join(map(brief, schema))}]"
    if not isinstance(schema, dict):
        return one_line(json.dumps(schema, ensure_ascii=False)).removesuffix(".0")
    rest, words = dict(schema), []
    if isinstance(rest.get("title"), str):
        del rest["title"]
    if rest.get("additionalProperties") is True:
        del rest["additionalProperties"]
    if "enum" in rest:
        rest["enum"] = sorted(rest["enum"], key=str)
    if "$ref" in rest:
        words.append(class_name(rest.pop("$ref")))
    if "anyOf" in rest:
        words.append(" | ".join(sorted(map(brief, rest.pop("anyOf")))))
    if isinstance(rest.get("type"), str):
        words.append(rest.pop("type"))
    about = rest.pop("description") if isinstance(rest.get("description"), str) else None
    if rest or not words:
        words.append(f"({', '.join(f'{key}={brief(rest[key])}' for key in sorted(rest))})")
    return "".join(words) + (f"  # {one_line(about)}" if about else "")


def class_name(reference):
    """Where two classes share a name, their modules' paths stand before it."""
    return re.split("/|__", reference)[-1]


def schema_lines(name, schema):
    fields, required = schema.pop("properties", {}), schema.pop("required", [])
    return [f"{name}: {brief(schema)}"] + [
        f"  {field}{'' if field in required else '?'}: {brief(fields[field])}"
        for field in sorted(fields)
    ]


def test_the_openapi_document_is_unchanged(runtime):
    with serving(runtime) as client:
        document = client.get("/openapi.json").json()
    lines = []
    for path, operations in sorted(document["paths"].items()):
        for method, operation in sorted(operations.items()):
            parts = {
                f"{each.pop('in')} {each.pop('name')}": each
                for each in operation.pop("parameters", [])
            }
            body = operation.pop("requestBody", {})
            parts |= {f"takes {kind}": each for kind, each in body.get("content", {}).items()}
            parts |= {f"gives {code}": each for code, each in operation.pop("responses").items()}
            lines.append(f"{method.upper()} {path} {brief(operation)}")
            lines += [f"  {name}: {brief(parts[name])}" for name in sorted(parts)]
    schemas = document["components"]["schemas"]
    for block in sorted(
        schema_lines(class_name(n), schemas[n]) for n in schemas.keys() - FASTAPIS_OWN
    ):
        lines += block
    assert_unchanged("openapi.txt", lines)


def help_lines(command, name, parent=None):
    context = command.make_context(
        name, [], parent, resilient_parsing=True, terminal_width=10_000, max_content_width=10_000
    )
    text = re.sub(r"\n {8,}", "  ", command.get_help(context))  # a long flag's help is below it
    yield from (re.sub(r"(?<=\S) {2,}", "  ", line) for line in text.splitlines() if line.strip())
    variables = [f"{each.opts[0]}={each.envvar}" for each in command.params if each.envvar]
    yield from [f"Variables: {' '.join(variables)}"] * bool(variables)
    for each in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield ""
        yield from help_lines(command.get_command(context, each), each, context)


def test_every_commands_help_is_unchanged():
    [script] = entry_points(group="console_scripts", name="viscot")
    assert (script.value, script.load()) == ("viscot.clients.cli:main", main)
    assert_unchanged("help.txt", help_lines(main, "viscot"))


def test_the_settings_are_unchanged(runtime):
    settings, serve = (
        type(runtime.resources.settings),
        main.get_command(click.Context(main), "serve"),
    )
    flags = {each.name: " ".join(each.opts + each.secondary_opts) for each in serve.params}
    schemas, lines = settings.model_json_schema(by_alias=False)["properties"], []
    for name, field in sorted(settings.model_fields.items()):
        variable = field.validation_alias or settings.model_config["env_prefix"] + name.upper()
        takes = {k: v for k, v in schemas[name].items() if k not in ("default", "description")}
        default = field.get_default(call_default_factory=True)
        if default == platformdirs.user_data_path("viscot"):
            default = "the user's data folder"
        lines.append(f"{name} = {default!r}  {variable}  {flags[name]}  {brief(takes)}")
    assert_unchanged("settings.txt", lines)


def signature(function):
    """Without annotations, which each version of Python spells its own way."""
    given = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in given]))


def member_lines(kind):
    fields = {*getattr(kind, "model_fields", ())}
    if is_record := dataclasses.is_dataclass(kind):
        fields |= {field.name for field in dataclasses.fields(kind)}
    ours = [base for base in kind.__mro__ if base.__module__.startswith("viscot.")]
    for name in sorted({name for base in ours for name in vars(base)} - UNDOCUMENTED | fields):
        is_public = not name.startswith(("_", "model_")) or name in fields
        if not (is_public or PROTOCOLS.fullmatch(name)) or (is_record and name == "__init__"):
            continue
        if inspect.isroutine(member := getattr(kind, name, None)) and callable(member):
            waits = inspect.iscoroutinefunction(member) or inspect.isasyncgenfunction(member)
            yield f"  {'async ' * waits}{name}{signature(member)}"
        else:
            yield f"  {name}"


def test_the_python_clients_names_are_unchanged():
    lines, public = [], {name: getattr(viscot.clients, name) for name in viscot.clients.__all__}
    for name, kind in sorted(public.items()):
        if not inspect.isclass(kind):
            lines.append(name + (signature(kind) if inspect.isfunction(kind) else ""))
            continue
        bases = [
            base.__name__
            for base in kind.__mro__[1:]
            if base in public.values() or base.__name__ in ("BaseModel", "Exception", "ValueError")
        ]
        lines += [f"{name}({', '.join(bases)})", *member_lines(kind)]
    for kind in (viscot.clients.AsyncClient, viscot.clients.Client):
        client = kind("http://unused.invalid")
        for name in ("files", "jobs", "models"):
            members = member_lines(type(getattr(client, name)))
            lines += [f"{kind.__name__}.{name}", *(m for m in members if "__init__" not in m)]
    assert_unchanged("python.txt", lines)


def test_the_metrics_are_unchanged(runtime):
    def script(call):
        if "Break" in call.messages[0].text:
            raise viscot.clients.ViscotError("The engine broke.")
        return "no box"

    runtime.resources.pool.served.loaded.engine.script = script
    with serving(runtime) as client:  # a label shows only once it has had a value
        for question in ("Total?", "Break?"):
            body = {"image": as_url(noise()), "question": question, "stream": True}
            client.post("/v1/answer", json=body).raise_for_status()
        wait_until(lambda: "viscot_broken_streams_total{" in client.get("/metrics").text)
        families = list(text_string_to_metric_families(client.get("/metrics").text))
    labels = defaultdict(set)
    for family in (each for each in families if each.name.startswith("viscot_")):
        for sample in (each for each in family.samples if not each.name.endswith("_created")):
            labels[sample.name, family.type].update(sample.labels)
    lines = [f"{name}{{{','.join(sorted(own))}}} {kind}" for (name, kind), own in labels.items()]
    assert_unchanged("metrics.txt", sorted(lines))
