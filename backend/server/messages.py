"""What Label Studio sends. Its `hostname` and `access_token` are never read."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from backend.errors import InputError
from backend.studio.values import Task

Uid = Annotated[
    str,
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
    Field(pattern=r"^[0-9]{1,12}(\.[0-9]{1,12})?$"),
]


class Setup(BaseModel):
    project: Uid
    config: str = Field(alias="schema")
    extra_params: Any = None


class _Drawn(BaseModel):
    result: list[dict[str, Any]] | None = None


class _Params(BaseModel):
    context: _Drawn | None = None


class Predict(BaseModel):
    tasks: list[Task]
    project: Uid | None = None
    label_config: str | None = None
    params: _Params | None = None


class _Draft(BaseModel):
    id: int = 0
    result: Any = None


class _Drafted(BaseModel):
    drafts: list[_Draft] = []


class Drafts(BaseModel):
    """The same request as `Predict`. In interactive mode its task holds the annotator's own drafts."""

    tasks: list[_Drafted]


class _Named(BaseModel):
    id: int


class Event(BaseModel):
    action: str
    project: _Named | int | None = None


Message = TypeVar("Message", bound=BaseModel)


def parsed(kind: type[Message], body: bytes) -> Message:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        # The error's own text quotes the request, which may hold a token.
        causes = (
            f"{'.'.join(map(str, each['loc'])) or 'the body'}: {each['msg']}" for each in error.errors()[:5]
        )
        raise InputError(f"Malformed request. {'; '.join(causes)}.") from None
