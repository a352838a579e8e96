import dataclasses
import datetime
import decimal
import enum
import random
import uuid
from typing import Annotated, Literal, NamedTuple, NewType, NotRequired, TypedDict

import msgspec
import pydantic
import pytest

import tokenseam as ts
from tests.schema.judging import acceptor, byte_tokenizer, random_text


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Point(NamedTuple):
    x: int
    y: int = 0


@dataclasses.dataclass
class Tree:
    colour: Colour
    children: list["Tree"] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Everything:
    when: datetime.datetime
    day: datetime.date
    wait: datetime.timedelta
    key: uuid.UUID
    data: bytes
    price: decimal.Decimal
    counts: dict[int, bool]
    tags: set[Literal["a", "b"]]
    pair: tuple[Point, str | None]
    small: Annotated[int, msgspec.Meta(ge=0, lt=10)]


class Film(TypedDict):
    title: str
    rating: NotRequired[int]
    director: str


class Cat(msgspec.Struct, tag=True):
    lives: int


class Dog(msgspec.Struct, tag=True):
    name: str


class Person(pydantic.BaseModel):
    name: str = pydantic.Field(max_length=3)
    age: int = pydantic.Field(ge=0, le=120)
    friend: "Person | None" = None


@dataclasses.dataclass
class Annotations:
    count: Annotated[int, pydantic.Field(gt=5)]


@pytest.mark.parametrize(
    ("kind", "text", "value", "wrong"),
    [
        (
            Tree,
            '{"colour":"red","children":[{"colour":"blue"}]}',
            Tree(Colour.RED, [Tree(Colour.BLUE)]),
            '{"colour":"red","x":1}',
        ),
        (
            Film,
            '{"title":"a","rating":1,"director":"b"}',
            {"title": "a", "rating": 1, "director": "b"},
            '{"title":"a"}',
        ),
        (Person, '{"name":"Al","age":3}', Person(name="Al", age=3), '{"name":"Al","age":121}'),
        (Annotations, '{"count":6}', Annotations(6), '{"count":5}'),
        (Cat | Dog, '{"type":"Dog","name":"a"}', Dog("a"), '{"type":"Cat","name":"a"}'),
        (Tree | Annotations, '{"count":6}', Annotations(6), "{}"),
        (list[Point], "[[1,2],[3]]", [Point(1, 2), Point(3)], "[[]]"),
        (pydantic.TypeAdapter(list[int]), "[1]", [1], '["1"]'),
    ],
)
def test_a_type_constrains_and_parses(kind, text, value, wrong):
    accepts = acceptor(kind)
    assert accepts(text)
    assert not accepts(wrong)
    assert ts.json_schema(kind).parse(text) == value


@pytest.mark.parametrize("kind", [Tree, Everything, Person])
def test_every_text_parses(kind):
    rng = random.Random(0)
    constraint = ts.json_schema(kind)
    matcher = ts.Matcher(byte_tokenizer(), constraint)
    texts = list(filter(None, (random_text(matcher, rng) for _ in range(25))))
    assert len(texts) > 15
    assert all(isinstance(constraint.parse(text), kind) for text in texts)


class Circle(pydantic.BaseModel):
    kind: Literal["circle"] = "circle"


class Square(pydantic.BaseModel):
    kind: Literal["square"] = "square"
    side: int = 1


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (Annotated[Circle | Square, pydantic.Field(discriminator="kind")], '{"kind":"square"}'),
        (dict[int, bool], '{"-1":true}'),
        (dict[pydantic.constr(pattern="^a+$"), bool], '{"aa":true}'),
        (decimal.Decimal, '"1.50"'),
        (pydantic.condecimal(ge=0, le=10), "9.5"),
        (pydantic.condecimal(max_digits=5, decimal_places=2), "-999.99"),
        (pydantic.condecimal(max_digits=3), "1.25"),
        (pydantic.condecimal(decimal_places=1), "1234.5"),
        (pydantic.UUID4, '"9b2f0c1e-7a3d-4c55-b1aa-0123456789ab"'),
        (pydantic.IPvAnyAddress, '"::1"'),
        (pydantic.Base64Bytes, '"YQ=="'),
        (pydantic.NaiveDatetime, '"2024-02-29T12:00:00"'),
    ],
)
def test_what_pydantic_checks_but_leaves_out_of_its_schema(kind, text):
    rng = random.Random(0)
    constraint = ts.json_schema(pydantic.TypeAdapter(kind))
    matcher = ts.Matcher(byte_tokenizer(), constraint)
    assert matcher.accepts_text(text)
    for each in filter(None, [text, *(random_text(matcher, rng, 200) for _ in range(15))]):
        constraint.parse(each)


def test_a_url_has_one_of_its_schemes():
    accepts = acceptor(pydantic.TypeAdapter(pydantic.HttpUrl))
    assert accepts('"https://example.org/a"') and not accepts('"ftp://example.org/a"')


def test_a_new_type_of_a_time_with_no_zone():
    accepts = acceptor(NewType("Local", Annotated[datetime.datetime, msgspec.Meta(tz=False)]))
    assert accepts('"2024-02-29T12:00:00"') and not accepts('"2024-02-29T12:00:00Z"')


def test_a_type_that_json_cannot_hold():
    with pytest.raises(ts.ConstraintError, match="Random"):
        ts.json_schema(list[random.Random])
