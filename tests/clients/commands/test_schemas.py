import json

import click
import pytest

from support.given_fields import record
from viscot.clients.commands.schemas import read_schema, schema_of


@pytest.mark.parametrize(
    ("fields", "schema"),
    [
        (["total:Float", "n: int ", "ok:bool"], record(total="number", n="integer", ok="boolean")),
        (["name", "day:DATE", "name:text", "x:"], record(name="string", day="date", x="string")),
        (["Fällig am:date", "合計"], record(**{"Fällig am": "date", "合計": "string"})),
        (["No. of pages:int", "Ref."], record(**{"No. of pages": "integer", "Ref.": "string"})),
        (['"V.A.T.":number', '"a:b"'], record(**{"V.A.T.": "number", "a:b": "string"})),
        (["a.b", "a.c.d:number"], record(a=record(b="string", c=record(d="number")))),
        (
            ["items[].name", "items[].type:number", "tags[]"],
            record(items=[record(name="string", type="number")], tags=["string"]),
        ),
    ],
)
def test_fields_become_a_schema(fields, schema):
    assert schema_of(fields) == schema


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        (["total:nummer"], "none of string, number"),
        *(([bad], "is not NAME") for bad in ("", " ", ":int", ".a", "a[0].b", "a:int.b:c", "[]")),
        *((pair, "clashes") for pair in (["a", "a.b"], ["a.b", "a"], ["a[].b", "a.b"])),
        (["a:int", "a:date"], "clashes"),
    ],
)
def test_a_field_that_makes_no_sense_is_named(fields, fault):
    with pytest.raises(click.BadParameter, match=fault):
        schema_of(fields)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_schema_is_read_as_editors_and_shells_save_it(tmp_path, encoding):
    schema = record(Größe="number")
    (path := tmp_path / "a.json").write_text(json.dumps(schema, ensure_ascii=False), encoding)
    assert read_schema(path) == schema


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('{"a": 1,\n}', "line 2"),
        ("[]", "must hold an object"),
        ('{"a": 1, "a": 2}', "twice"),
        ("// mine\n{}", "// mine"),
        ("", "the file ends"),
        ('{"minimum": NaN}', "float"),
    ],
)
def test_a_file_that_is_no_schema_says_why(tmp_path, text, fault):
    (path := tmp_path / "a.json").write_text(text)
    with pytest.raises(click.BadParameter, match=fault):
        read_schema(path)
