"""Operations that mirror one upstream system: SYCL sampling, ACL dispatch, Beignet edits."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from kmeta.core.integers import Int32, UInt32, Whole
from kmeta.core.model import AnyCase, Flag, Maybe, Result, at_most
from kmeta.kinds.acl.shader import (
    AclParamsResult,
    AclWorkitemResult,
    Addressing,
    Dispatch,
    Load,
    View,
)
from kmeta.kinds.acl.tensor import MAX_ACL_AXES, AclPadding, AclTensor
from kmeta.kinds.acl.window import (
    AclAccessBox,
    AclWindowAxis,
    AclWindowResult,
    Step,
    largest_window,
)
from kmeta.kinds.beignet.editor import ImageEdit, ImageSetEditor
from kmeta.kinds.beignet.image_set import ImageSet
from kmeta.kinds.registry import require
from kmeta.kinds.sycl.common import MAX_SYCL_AXES
from kmeta.kinds.sycl.image import ImageAccessor
from kmeta.kinds.sycl.sampling import Sample
from kmeta.operations.shared import DocumentRequest, DocumentResult, Listed

_FiniteFloat = Annotated[float, Field(strict=True, allow_inf_nan=False)]


class SampleRequest(DocumentRequest):
    points: Listed[Annotated[list[_FiniteFloat], at_most(MAX_SYCL_AXES)]]


class SampleResult(Result):
    """What each point reads."""

    samples: list[Sample]


def sample(request: SampleRequest) -> SampleResult:
    """The texels and weights that a sampled SYCL image reads at each point."""
    return SampleResult(
        samples=require(request.doc, ImageAccessor, "sample").samples(request.points)
    )


def _on_all_sides(border: object) -> object:
    return (
        border
        if isinstance(border, dict | AclPadding)
        else dict.fromkeys(AclPadding.model_fields, border)
    )


class AclWindowRequest(DocumentRequest):
    steps: Annotated[list[Step], at_most(MAX_ACL_AXES)]
    border: Annotated[
        AclPadding, BeforeValidator(_on_all_sides, json_schema_input_type=UInt32 | AclPadding)
    ] = Field(default_factory=AclPadding, description="Elements to skip: one number, or each side.")
    access: Maybe[AclAccessBox] = Field(default=None, description="Default: one step.")


def acl_window(request: AclWindowRequest) -> AclWindowResult:
    """An ACL tensor's largest window for given steps, the padding it needs, and whether it fits."""
    tensor = require(request.doc, AclTensor, "acl_window")
    return largest_window(tensor, request.steps, request.border, request.access)


class AclParamsRequest(DocumentRequest):
    view: AnyCase[View]
    window: Annotated[list[AclWindowAxis], at_most(MAX_ACL_AXES)]
    shift: Annotated[int, Whole(0, 31)] = Field(
        default=0, description="log2 of a buffer entry's bytes."
    )

    def dispatch(self, operation: str) -> Dispatch:
        tensor = require(self.doc, AclTensor, operation)
        return Dispatch(tensor, self.view, self.window, self.shift)


def acl_params(request: AclParamsRequest) -> AclParamsResult:
    """An ACL tensor's uniform block, word for word."""
    return request.dispatch("acl_params").params()


class AclWorkitemRequest(AclParamsRequest):
    addressing: AnyCase[Addressing]
    ids: Listed[Annotated[list[UInt32], at_most(3)]] = Field(description="Global invocation ids.")
    no_step: Flag = False
    relative: Annotated[list[Int32], at_most(3)] = Field(default=[], description="In elements.")
    entries: Annotated[int, Whole(1, 3)] = Field(default=1, description="How many the load covers.")


def acl_workitem(request: AclWorkitemRequest) -> AclWorkitemResult:
    """What ACL's shader computes for each work item, and where that is not the true address."""
    load = Load(request.addressing, request.no_step, request.relative, request.entries)
    return request.dispatch("acl_workitem").work_items(request.ids, load)


class EditImagesRequest(DocumentRequest):
    edits: Listed[ImageEdit]


def edit_images(request: EditImagesRequest) -> DocumentResult:
    """A Beignet image set after appending images and setting or clearing slots."""
    editor = ImageSetEditor(require(request.doc, ImageSet, "edit_images"))
    editor.apply(request.edits)
    return DocumentResult(doc=editor.build())
