"""Writes a checkpoint's network as ONNX, with the inputs, outputs and metadata of PP-OCR's models."""

import argparse
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from training.alphabet import ALPHABET
from training.detection import BOX_THRESHOLD, THRESHOLD
from training.networks import Recognizer
from training.synth.screens import UNCLIP_RATIO
from training.train import TASKS

# The dynamic axes of each model's input and outputs.
AXES = {
    "recognizer": {"x": {0: "N", 3: "W"}, "probabilities": {0: "N", 1: "T"}, "features": {0: "N", 1: "T"}},
    "detector": {"x": {0: "N", 2: "H", 3: "W"}, "probabilities": {0: "N", 2: "H", 3: "W"}},
}
METADATA = {
    "recognizer": {"character": "\n".join(ALPHABET)},
    "detector": {
        "thresh": str(THRESHOLD),
        "box_thresh": str(BOX_THRESHOLD),
        "unclip_ratio": str(UNCLIP_RATIO),
    },
}


class WithProbabilities(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        if isinstance(self.network, Recognizer):
            logits, features = self.network(x)
            return logits.softmax(2), features
        return (self.network(x).sigmoid(),)


def halve_weights(graph: onnx.GraphProto) -> None:
    """Stores the large weights as 16-bit floats, which a runtime casts back once, when it loads them."""
    for tensor in graph.initializer:
        array, name = numpy_helper.to_array(tensor), tensor.name
        if array.dtype == np.float32 and array.size > 2000:
            tensor.CopyFrom(numpy_helper.from_array(array.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def check(model: bytes, network: nn.Module) -> None:
    """Fails unless ONNX Runtime agrees with PyTorch, on a shape other than the one that was traced."""
    x = torch.rand(3, 3, 32, 160, generator=torch.Generator().manual_seed(0)) * 2 - 1
    outputs = onnxruntime.InferenceSession(model).run(None, {"x": x.numpy()})
    for output, expected in zip(outputs, network(x), strict=True):
        np.testing.assert_allclose(output, expected.detach().numpy(), atol=0.03, rtol=0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=TASKS)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("onnx", type=Path, help="the file to write")
    args = parser.parse_args()

    task = TASKS[args.model]()
    task.load_state_dict(torch.load(args.checkpoint, "cpu")["task"])
    network, axes, traced = WithProbabilities(task.network).eval(), AXES[args.model], io.BytesIO()
    # The tracing exporter is deprecated, but it records no source paths and needs no further package.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network,
            (torch.zeros(1, 3, 32, 96),),
            traced,
            input_names=["x"],
            output_names=list(axes)[1:],
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    halve_weights(model.graph)
    helper.set_model_props(model, METADATA[args.model])
    check(model.SerializeToString(), network)
    onnx.save(model, args.onnx)


if __name__ == "__main__":
    main()
