"""Loading a detector or a segmenter with `transformers`, from the Hugging Face Hub or from a folder."""

from pathlib import Path
from typing import Any

import transformers

from semcom.errors import InputError, require

#: By the end of an architecture's name. Its start may be spelt as no class of the library is.
TASKS = {
    "ObjectDetection": "AutoModelForObjectDetection",
    "SemanticSegmentation": "AutoModelForSemanticSegmentation",
    "Segmentation": "AutoModelForUniversalSegmentation",
}

# DETR's ResNet is stored under timm's names. timm needs torchvision, which works with only one build of
# torch, so the weights go into the same ResNet as `transformers` has it.
_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_TIMM_NAMES = {
    r"\.model\.conv1\.": ".model.embedder.embedder.convolution.",
    r"\.model\.bn1\.": ".model.embedder.embedder.normalization.",
    **{rf"\.model\.layer{n + 1}\.": f".model.encoder.stages.{n}.layers." for n in range(4)},
    **{rf"\.conv{n + 1}\.": f".layer.{n}.convolution." for n in range(3)},
    **{rf"\.bn{n + 1}\.": f".layer.{n}.normalization." for n in range(3)},
    r"\.downsample\.0\.": ".shortcut.convolution.",
    r"\.downsample\.1\.": ".shortcut.normalization.",
}


def load(name: str) -> tuple[Any, Any]:
    """The network and its image processor. No pickle is read, and none of the model's own code is run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = str(Path(name).expanduser()) if Path(name).expanduser().is_dir() else name
    try:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        kind = (config.architectures or [config.model_type])[0]
        loaders = [loader for ending, loader in TASKS.items() if kind.endswith(ending)]
        require(loaders, f"{name} is a {kind}: give an object detector or a segmenter")
        processor = transformers.AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
        renamed = _replace_timm(config)
        network, report = getattr(transformers, loaders[0]).from_pretrained(
            source,
            config=config,
            key_mapping=renamed,
            dtype="float32",
            trust_remote_code=False,
            use_safetensors=True,
            output_loading_info=True,
        )
    except InputError:
        raise
    except Exception as error:  # those of the library, the hub's client, its HTTP library and safetensors
        cause = " ".join(str(error).split()).partition(". ")[0] or type(error).__name__
        raise InputError(
            f"cannot load the teacher {name} ({cause}): check the name and the network, or give a folder "
            "with config.json, preprocessor_config.json and model.safetensors"
        ) from error
    require(not report["missing_keys"], f"{name} lacks weights of a {kind}: download it again")
    return network.eval(), processor


def _replace_timm(config: Any) -> dict[str, str] | None:
    """Returns how the weights are renamed, if they are."""
    trunk: Any = getattr(config, "backbone_config", None)
    if getattr(trunk, "backbone", None) not in _DEPTHS or getattr(trunk, "output_stride", None):
        return None
    config.backbone_config = transformers.ResNetConfig(
        depths=_DEPTHS[trunk.backbone], out_indices=list(trunk.out_indices)
    )
    return _TIMM_NAMES
