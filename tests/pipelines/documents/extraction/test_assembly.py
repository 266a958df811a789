from viscot.pipelines.documents.extraction.assembly import assemble
from viscot.pipelines.documents.extraction.results import Field
from viscot.pipelines.documents.extraction.schema import parse

ABSENT = Field(None, "not_found", 0.8)
PAIR = {"x": {}, "ys": {"type": "array"}}


def sure(value):
    return Field(value, "verified", 0.9)


def test_each_leaf_has_an_entry_in_the_schemas_order():
    root = parse(
        {"properties": {"a/b~": {}, "rows": {"items": {"properties": {"n": {}}}}, "z": {}}}
    )
    first, rows, last = root.members.values()
    found = {last: sure(0), rows: [{rows.item.members["n"]: sure(1)}, {}], first: sure("")}
    data, fields = assemble(root, found, absent=0.8)
    assert list(data.items()) == [("a/b~", ""), ("rows", [{"n": 1}, {"n": None}]), ("z", 0)]
    assert list(fields.items()) == [
        ("/a~1b~0", sure("")),
        ("/rows/0/n", sure(1)),
        ("/rows/1/n", ABSENT),
        ("/z", sure(0)),
    ]


def test_an_array_with_no_items_has_one_entry_of_its_own():
    root = parse({"properties": PAIR})
    for found in ({}, {root.members["ys"]: []}):
        assert assemble(root, found, 0.8) == ({"x": None, "ys": []}, {"/x": ABSENT, "/ys": ABSENT})


def test_a_nullable_object_is_null_only_if_nothing_in_it_is_found():
    root = parse({"properties": {"o": {"type": ["object", "null"], "properties": PAIR}}})
    assert assemble(root, {}, 0.8) == ({"o": None}, {"/o/x": ABSENT, "/o/ys": ABSENT})
    data, _ = assemble(root, {root.members["o"].members["x"]: sure(False)})
    assert data == {"o": {"x": False, "ys": []}}


def test_a_root_may_be_a_leaf_or_an_array():
    leaf, rows = parse({"type": "number"}), parse({"type": "array"})
    assert assemble(leaf, {leaf: sure(2)}) == (2, {"": sure(2)})
    assert assemble(rows, {rows: [{rows.item: sure("a")}]}) == (["a"], {"/0": sure("a")})
