"""Make a loader's two pipelines from a user's own transforms. Skip this on a first reading.

A *recipe* here is what the user passed: a Compose from torchvision, timm, albumentations or Paddle,
or a function. No library says what its steps take or give, so they are tried on made-up images:

1. Take each recipe apart into steps. Its conversions go, and its Normalize moves to the very end.
2. Find the type of image that each step works on, and the size that it gives.
3. Join ``augment`` and ``transform``, and add the loader's own resize where that is still needed.
"""

import inspect
import random
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from numbers import Real
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms import v2

from solutions.batch_transforms.base import BatchTransform
from solutions.errors import DataError
from solutions.image_dataset import (
    ChannelStatistics,
    Defaults,
    ImageType,
    NormalizeOption,
    Pipeline,
    RandomCropAndFlip,
    ResizeToSize,
    Shape,
    Size,
    Step,
    Transform,
    check_normalize,
    convert,
    normalized,
    per_channel,
    trim_thin,
)
from solutions.image_files import height_and_width
from solutions.samplers import seeded
from solutions.summaries import summarize


def adapt_transforms(
    defaults: Defaults,
    size: int | Sequence[int] | None,
    augment: Transform | bool | None,
    transform: Transform | None,
    normalize: NormalizeOption,
    crop: bool = True,
) -> tuple[Pipeline, Pipeline]:
    """As ``make_pipelines``, where ``augment`` or ``transform`` is the user's own.

    Without ``size`` or ``normalize``, the size and the Normalize of the transforms count.

    >>> from solutions.paddle_style.loading import DEFAULTS
    >>> recipe = v2.Compose([v2.RandomResizedCrop(32), v2.Normalize([0.5], [0.25])])
    >>> _, evaluation = adapt_transforms(DEFAULTS, None, recipe, None, None)
    >>> evaluation.size, evaluation.mean, evaluation.std
    ((32, 32), (0.5,), (0.25,))
    """
    asked = None if size is None else height_and_width(size)
    usual: Any = asked or defaults.shape[1:]
    shapes = _shapes_to_try(defaults, usual)
    shared = _read_recipe("transform", transform, defaults, shapes)
    own_augment = None if isinstance(augment, bool) else augment
    augmenting = _read_recipe("augment", own_augment, defaults, shapes)
    mean, std = _choose_statistics(normalize, augmenting, shared, defaults) or (None, None)

    size = asked or shared.size or augmenting.size or usual
    if shared.size and shared.size[0] * size[1] != shared.size[1] * size[0]:
        raise ValueError(f"size={size}, but transform= gives {shared.size}. Leave out size=.")
    if augment is True:  # Take the loader's random step, which is its last.
        sets_size = not (defaults.resizes_first or defaults.same_size)
        # A transform that only crops needs the image at its usual size to crop from.
        step: Any = defaults.steps(size if shared.has("Resize") and sets_size else usual, True)[-1]
        augmenting = _Recipe([step], size=step.function.size if sets_size else None)
    # If training sees the whole image, so does evaluation.
    if augmenting.size and augmenting.has("Resize") and not augmenting.has("Crop"):
        crop = False

    # Two complete recipes are a pair, as in tutorials: one for training and one for evaluation.
    is_pair = augmenting.is_complete and shared.is_complete
    training_size = (is_pair and not asked and augmenting.size) or size
    steps = _join(augmenting, shared, is_pair, training_size, shapes)
    augment_sets_size = augmenting.size and (augmenting.is_complete or augmenting.size != usual)

    def with_resize(steps: list[Step], size: Size, has_own_size: Any) -> Pipeline:
        """Add the loader's resizing, where the steps do not end at ``size`` by themselves."""
        may_resize_first = defaults.resizes_first and not has_own_size
        if may_resize_first and _one_size(_shapes_after(steps, [(3, *size)])) == size:
            steps = defaults.steps(size, augment=False) + steps
        elif (reached := _one_size(_shapes_after(steps, shapes))) != size:
            resize = defaults.steps(size, augment=False, crop=crop and reached is None)
            if not resize or (shared.has_own_scale and resize[0].input_type == "array"):
                resize = [Step(ResizeToSize(size, crop=False))]  # This one keeps any scale.
            steps = steps + resize
        return Pipeline(steps, size, mean, std, defaults.rounds_like, crop)

    training = with_resize(steps, training_size, shared.size or augment_sets_size)
    evaluation = with_resize(shared.steps, size, shared.size)
    if augmenting.channels or shared.channels:
        _check_channels([training, evaluation], shapes, augmenting.statistics or shared.statistics)
    return training, evaluation


def ends_at_size(steps: Sequence[Step], size: Size, defaults: Defaults) -> bool:
    """Whether these steps bring any image to ``size``."""
    return _one_size(_shapes_after(steps, _shapes_to_try(defaults, size))) == size


@dataclass(frozen=True)
class UserStep(Step):
    """A step of any library. With ``statistics``, it came after a Normalize, and expects that."""

    statistics: ChannelStatistics | None = None
    needs_rgb: bool = False  # It fails on grey, so a grey image passes through it as RGB.

    def __call__(self, image: Any, seed: int | Tensor | None = None) -> Any:
        if self.needs_rgb:
            rgb = convert(image, "tensor").repeat(3, 1, 1)
            result = convert(self._call(rgb, seed), "float")
            return result.mean(0, keepdim=True) if len(result) == 3 else result
        if self.statistics is None:
            return self._call(image, seed)
        mean, std = self.statistics
        image = normalized(convert(image, "float"), mean, std)
        image = convert(self._call(image, seed), "float")
        return image * per_channel(std, image) + per_channel(mean, image)

    def _call(self, image: Any, seed: int | Tensor | None) -> Any:
        _refuse_huge(self.function, image)
        # albumentations has generators of its own.
        for each in _with_parts(self.function) if "albumentations" in sys.modules else ():
            if hasattr(type(each), "set_random_seed") and _comes_from(each, "albumentations"):
                each.set_random_seed(random.getrandbits(32))
        if _comes_from(self.function, "albumentations"):
            return self.function(image=convert(image, self.input_type))["image"]
        return super().__call__(image, seed)


@dataclass
class _Recipe:
    """What ``augment`` or ``transform`` turned out to be."""

    steps: list[Step] = field(default_factory=list)  # Without its conversions and its Normalize.
    statistics: ChannelStatistics | None = None  # Of that Normalize.
    size: Any = None  # If it brings every image to one size.
    channels: int | None = None
    is_complete: bool = False  # It has a ToTensor or a Normalize, so it was written to stand alone.
    has_own_scale: bool = False  # A step scales the values, in a way that we cannot take out.

    def has(self, word: str) -> bool:
        return any(word in _name(step.function) for step in self.steps)


def _choose_statistics(
    normalize: NormalizeOption, augmenting: _Recipe, shared: _Recipe, defaults: Defaults
) -> ChannelStatistics | None:
    """The one Normalize that all splits get."""
    given = check_normalize(normalize)
    if augmenting.has_own_scale:
        raise ValueError(
            "augment= scales the values inside a step that evaluation cannot share. Keep that "
            "scaling in transform= only, which training gets too. If that step is a function that "
            "calls a Compose, pass the Compose itself."
        )
    if shared.has_own_scale and not shared.statistics and (given or augmenting.statistics):
        raise ValueError(
            "transform= scales the values itself, so normalizing would scale them twice. "
            "Take that scaling out of it, or pass normalize=False and no Normalize in augment=."
        )
    named = {
        "transform=": shared.statistics,
        "augment=": augmenting.statistics,
        "normalize=": given,
    }
    found = [(argument, each) for argument, each in named.items() if each]
    for argument, other in found[1:]:
        if not all(map(np.allclose, found[0][1], other)):
            raise ValueError(
                f"{found[0][0]} normalizes with {tuple(found[0][1])}, but {argument} with "
                f"{tuple(other)}. All splits need one scale: keep one of the two."
            )
    if normalize is True:
        return None
    if found:
        return found[0][1]
    return defaults.statistics if normalize is None and not shared.has_own_scale else None


_SIZING = ("Resize", "ResizeKeepRatio", "SmallestMaxSize", "CenterCrop", "trim_thin")


def _join(
    augmenting: _Recipe, shared: _Recipe, is_pair: bool, size: Size, shapes: list[Shape]
) -> list[Step]:
    """The steps of ``augment`` and then of ``transform``, without doing anything twice."""
    done, wanted = ({_kind(step.function) for step in each.steps} for each in (augmenting, shared))
    if is_pair and all(tuple in map(type, only) for only in (done - wanted, wanted - done)):
        raise ValueError(
            "augment= and transform= each have a function that the other lacks, so it is unclear "
            "whether training needs both. If it does, put that of transform= into augment= too. "
            "Or keep only the random steps in augment=, without ToTensor and Normalize."
        )
    done = done.difference(_SIZING) if is_pair else set()
    later = [step for step in shared.steps if _kind(step.function) not in done]
    if is_pair and augmenting.size == size:  # Then training needs no letterbox either.
        later = [step for step in later if not re.search("Pad|MaxSize", _name(step.function))]
    unsized = augmenting.steps + [step for step in later if _name(step.function) not in _SIZING]
    resizes_again = (augmenting.size or is_pair) and (shared.has("Resize") or shared.has("MaxSize"))
    if resizes_again and _one_size(_shapes_after(unsized, shapes)) == size:
        return unsized
    return augmenting.steps + later


def _kind(function: Any) -> str | tuple[Any, ...]:
    """The name of a step's class. All lambdas have one name, so a function goes by its code."""
    inner = getattr(function, "lambd", function)
    if inspect.isfunction(inner) and inner is not trim_thin:
        code, variables = inner.__code__, _variables(inner).nonlocals
        return code.co_code, code.co_names, repr((code.co_consts, inner.__defaults__, variables))
    return (repr(inner),) if _name(function) in ("Lambda", "partial") else _name(function)


def _check_channels(pipelines: list[Pipeline], shapes: list[Shape], has_normalize: Any) -> None:
    counts = []
    for pipeline in pipelines:
        results = _shapes_after(pipeline.steps, shapes)
        if not results:
            raise ValueError("transform= fails on what augment= gives. Check their sizes.")
        wanted = max(np.size(pipeline.mean), np.size(pipeline.std))
        if results[0][0] < wanted and not has_normalize:
            raise ValueError(
                "The transforms give one channel, but normalize= is for three channels. Use "
                "v2.Grayscale(num_output_channels=3), or pass normalize=True."
            )
        counts.append(max(results[0][0], wanted))
    if counts[0] != counts[1]:
        raise ValueError(
            f"Training images would have {counts[0]} channels, and the others {counts[1]}. "
            "Move the step that changes them from augment= to transform=."
        )


# Taking a recipe apart.

# Steps that only convert: what each takes, and what it gives. We convert as needed instead.
_CONVERSIONS: dict[str, tuple[ImageType, ImageType]] = {
    "ToTensor": ("pil", "float"),
    "MaybeToTensor": ("pil", "float"),
    "PILToTensor": ("pil", "uint8"),
    "MaybePILToTensor": ("pil", "uint8"),
    "ToImage": ("pil", "uint8"),
    "ToPicture": ("pil", "uint8"),
    "ToPILImage": ("uint8", "pil"),
    "ToDtype": ("uint8", "float"),
    "ConvertImageDtype": ("uint8", "float"),
    "ToTensorV2": ("array", "float"),
    "ToFloat": ("array", "float array"),
    "FromFloat": ("float array", "array"),
}
_TRIALS = 32  # A random step may fail on a type only now and then.
_FLAT = 0.03  # An image whose values span less than this has lost its content.
_MEANT_FOR_255 = 30  # No step for the scale from 0 to 1 gives a value this high.
_MOST_PIXELS = 50_000_000  # That a Resize may enlarge an image to: 600 MB as float32.


def _read_recipe(argument: str, recipe: Any, defaults: Defaults, shapes: list[Shape]) -> _Recipe:
    if recipe is None:
        return _Recipe()
    functions = list(flatten_recipe(argument, recipe))
    try:
        return _read_steps(argument, functions, defaults, shapes)
    except ValueError:
        if len(functions) > 1:  # Some steps work only together, as Tensor.numpy and from_numpy.
            with suppress(ValueError):
                return _read_steps(argument, [recipe], defaults, shapes)
        raise


def _read_steps(
    argument: str, functions: list[Transform], defaults: Defaults, shapes: list[Shape]
) -> _Recipe:
    conversions = [_conversion(function) for function in functions]
    image_type = next((each[0] for each in conversions if each), defaults.input_type)
    result, start = _Recipe(is_complete=any(conversions)), shapes[0]
    for index, (function, conversion) in enumerate(zip(functions, conversions, strict=True)):
        if conversion:
            image_type = conversion[1]
            continue
        is_scaled = result.statistics or result.has_own_scale
        if not is_scaled and (statistics := _statistics_of(function)):
            result.statistics, result.is_complete = statistics, True
            continue
        with warnings.catch_warnings(action="ignore"):  # A wrong type may give some.
            is_placed = is_scaled or any(conversions[:index])
            likely = image_type if is_placed else _likely_type(function, image_type, shapes[0])
            types = _types_to_try(function, likely, bool(is_scaled), defaults)
            step, trials = _choose_type(argument, function, types, result.statistics, shapes)
        if argument == "transform":
            _refuse_random(step, trials, shapes[-1])
        result.has_own_scale |= _leaves_zero_to_one(trials)
        result.has_own_scale |= _name(function) == "Normalize" and not is_scaled  # As "min_max".
        if _is_resize_before_crop(function, functions[index + 1 :]):
            result.steps.append(Step(trim_thin, "pil" if step.input_type == "pil" else "tensor"))
        result.steps.append(step)
        is_pil = step.input_type == "pil"
        if is_pil and isinstance(array := _non_tensor(step, shapes[0], 1), np.ndarray):
            image_type = "array" if array.dtype == np.uint8 else "float array"  # As after np.array.
        shapes = _shapes_after([step], shapes)
    result.channels, result.size = shapes[0][0], _one_size(shapes)
    if defaults.same_size and result.size == start[1:]:
        result.size = None
    return result


def flatten_recipe(argument: str, recipe: Any) -> Iterator[Transform]:
    """The single steps of any library's recipe. An error names the ``argument``."""
    if not callable(recipe) or isinstance(recipe, type):
        raise TypeError(
            f"{argument}={recipe!r}: give one transform, such as v2.CenterCrop(24). "
            "Join several with v2.Compose([...])."
        )
    if isinstance(recipe, partial) and _name(recipe.func) == "ImageClassification":
        raise TypeError(f"{argument}=weights.transforms needs its brackets: weights.transforms().")
    steps: Any = getattr(recipe, "transforms", recipe)  # torch's Sequential is a list itself.
    is_chain = _name(recipe) in ("Compose", "Sequential") and isinstance(steps, Iterable)
    if is_chain and getattr(recipe, "p", 1) == 1:
        for function in steps:
            yield from flatten_recipe(argument, function)
    elif _name(recipe) == "ImageClassification":  # What torchvision's weights.transforms() gives.
        yield v2.Resize(recipe.resize_size, recipe.interpolation, antialias=recipe.antialias)
        yield from (v2.CenterCrop(recipe.crop_size), v2.ConvertImageDtype())
        yield v2.Normalize(recipe.mean, recipe.std)
    else:
        yield recipe


def _conversion(function: Transform) -> tuple[ImageType, ImageType] | None:
    if _name(function) == "Transpose" and tuple(getattr(function, "order", ())) == (2, 0, 1):
        return "array", "array"  # Paddle's. That of albumentations swaps rows and columns.
    conversion = _CONVERSIONS.get(_name(function))
    dtype = str(getattr(function, "dtype", "float32")).removeprefix("torch.")
    if conversion and dtype == "uint8":
        return conversion[0], "uint8"
    return conversion if dtype == "float32" else None


def _statistics_of(function: Any) -> ChannelStatistics | None:
    """The mean and deviation of any library's Normalize, on the scale from 0 to 1."""
    has_both = hasattr(function, "mean") and hasattr(function, "std")
    is_standard = getattr(function, "normalization", "standard") == "standard"  # albumentations
    if _name(function) != "Normalize" or not has_both or not is_standard:
        return None
    mean, std = (np.ravel(np.asarray(each)).astype(float) for each in (function.mean, function.std))
    white = 255 if max(*mean, *std) > 10 else 1  # Paddle's works on values from 0 to 255.
    if hasattr(function, "max_pixel_value"):  # albumentations multiplies both by this first.
        white = 255 / function.max_pixel_value if white == 255 else 1
    if _comes_from(function, "paddle") and len({*mean}) == len({*std}) == 1:
        mean, std = mean[:1], std[:1]  # It has made three of each single number.
    return ChannelStatistics(tuple((mean / white).tolist()), tuple((std / white).tolist()))


def _likely_type(function: Any, usual: ImageType, shape: Shape) -> ImageType:
    """What a step gets first, if no conversion or scaling comes before it.

    ``np.array(image)`` runs on a tensor too, but the code after it expects the channels last.
    We know such a step because it returns an array or a PIL image.
    """
    is_known = _comes_from(function, "torchvision", "solutions", "albumentations", "paddle")
    if usual.endswith("array") or (is_known and _name(function) != "Lambda"):
        return usual
    from_floats = _non_tensor(Step(function, "float"), shape)
    if from_floats is None and _non_tensor(Step(function, "uint8"), shape) is None:
        return usual
    from_pil = _non_tensor(Step(function, "pil"), shape)
    if from_pil is None and shape[0] == 1:  # It may be written for colour.
        from_pil = _non_tensor(Step(function, "pil"), (3, *shape[1:]))
    if from_pil is None:
        return "array" if isinstance(from_floats, np.ndarray) else "pil"
    # The made-up image is dark. If it comes out white, the code was for values from 0 to 1.
    is_white = np.asarray(from_pil).dtype.kind == "f" and np.median(from_pil) >= 1
    stays_low = from_floats is not None and np.max(from_floats) < 2
    return "float array" if is_white and stays_low and usual != "pil" else "pil"


def _non_tensor(step: Step, shape: Shape, count: int = _TRIALS) -> Any:
    """The first array or PIL image that ``step`` returns. A random one may do so only at times."""
    for seed in range(count):
        with suppress(Exception), seeded(seed):
            result = step(_made_up(shape).clone(), seed)
            if isinstance(result, np.ndarray | Image.Image):
                return result
    return None


def _types_to_try(
    function: Any, likely: ImageType, is_scaled: bool, defaults: Defaults
) -> list[ImageType]:
    if isinstance(function, BatchTransform):
        return ["float" if is_scaled or defaults.same_size else "tensor"]
    if _comes_from(function, "albumentations", "paddle", "solutions.paddle_style"):
        return ["float array" if is_scaled or likely == "float array" else "array"]
    if likely != "pil" and _has_setting_for_255(function):
        # For a tensor, the older transforms refuse a fill that is a tuple.
        likely = "pil" if isinstance(getattr(function, "fill", None), tuple) else "uint8"
    types: list[ImageType] = [likely, "float", "uint8", "pil", "array"]
    types = ["float", "float array"] if is_scaled else list(dict.fromkeys(types))
    if _comes_from(function, "torchvision"):  # v2 hands an array back untouched, without a word.
        return [image_type for image_type in types if not image_type.endswith("array")]
    return types


def _has_setting_for_255(function: Any) -> bool:
    """As torchvision's ``fill=255``. No trial shows that, if the step acts only on some images."""
    if not _comes_from(function, "torchvision"):
        return False
    settings = [getattr(function, name, None) for name in ("fill", "value", "threshold")]
    if isinstance(settings[0], dict):  # A fill for each type of input.
        settings = [fill for kind, fill in settings[0].items() if _name(kind) != "Mask"]
    numbers: list[Any] = [each for each in settings if isinstance(each, Real | list | tuple)]
    inner = getattr(function, "transforms", ())  # Of RandomApply, for example.
    return any(np.max(each) > 1 for each in numbers) or any(map(_has_setting_for_255, inner))


def _choose_type(
    argument: str,
    function: Transform,
    types: list[ImageType],
    statistics: ChannelStatistics | None,
    shapes: list[Shape],
) -> tuple[UserStep, list[Tensor]]:
    """The first type that ``function`` works on, unless a later one makes more sense."""
    working: list[tuple[UserStep, list[Tensor]]] = []
    errors = []
    as_rgb = (False, True) if shapes[0][0] == 1 and not statistics else (False,)
    steps = [UserStep(function, each, statistics, rgb) for each in types for rgb in as_rgb]
    count = _TRIALS if len(steps) > 1 or argument == "transform" else 4
    for step in steps:
        if step.needs_rgb and any(each.input_type == step.input_type for each, _ in working):
            continue
        for shape in dict.fromkeys(shapes):
            try:
                trials = _try(step, shape, count)
            except Exception as error:
                errors.append(error)
                continue
            if step.needs_rgb and _leaves_zero_to_one(trials):
                break  # It normalizes each channel, and grey again would be on none of the scales.
            if len(types) == 1 or _makes_sense(step, trials, shape):
                return step, trials
            working.append((step, trials))
            break
    if working:
        return working[0]
    raise ValueError(
        f"{argument}=: {_name(function)} failed on a made-up image, with {errors[0]!r}.\n"
        "A step must take one image and return one: a float32 or uint8 tensor [C, H, W], a PIL "
        "image or an array [H, W, C]. If it needs a larger image, pass a larger size=."
    ) from errors[0]


def _makes_sense(step: UserStep, trials: list[Tensor], shape: Shape) -> bool:
    """Some steps run on the wrong type without an error, and then do nothing, or harm."""
    if step.statistics:
        return True
    if all((trial.amax((1, 2)) - trial.amin((1, 2))).max() < _FLAT for trial in trials):
        return False  # Flat, as after x / 255 on values from 0 to 1.
    small, on_small = (shape[0], 21, 33), []
    with suppress(Exception):  # A function may pad only the images that are small, or not square.
        on_small = _try(step, small, 4)
    is_below = trials[0].max().item() < _MEANT_FOR_255
    if step.input_type == "array":
        return is_below and not (_is_untouched(shape, trials) and _is_untouched(small, on_small))
    # Some values are on another scale than the rest, as after 255 - x, or with fill=255.
    if is_below and any(trial.max() > _MEANT_FOR_255 for trial in on_small):
        return False
    return not any(
        trial.max() > _MEANT_FOR_255 and not 1 < trial.median() < 100 for trial in trials
    )


def _is_untouched(shape: Shape, trials: list[Tensor]) -> bool:
    return all(map(partial(torch.equal, convert(_made_up(shape), "float")), trials))


def _leaves_zero_to_one(trials: list[Tensor]) -> bool:
    """The made-up image is mostly dark, so normalizing sends most of it below 0. Noise does not."""
    median, mean = np.median([(trial.median(), trial.mean()) for trial in trials[:9]], axis=0)
    return bool(median < -0.1 or mean > 3)


def _refuse_random(step: Step, trials: list[Tensor], shape: Shape) -> None:
    # On an image of its own size, a random crop has no choice. So try a larger one too.
    for first, *others in (trials, _try(step, shape, 4)):
        if not all(torch.equal(first, other) for other in others):
            raise ValueError(
                f"transform=: {_name(step.function)} gave two results for one image, so validation "
                "and test scores would change from run to run. Pass random steps as augment=, "
                "which only training gets."
            )


def _is_resize_before_crop(function: Any, later: list[Transform]) -> bool:
    next_step = next((_name(each) for each in later if not _conversion(each)), "Normalize")
    return bool(_shorter_side(function)) and next_step in ("CenterCrop", "Normalize")


def _shorter_side(function: Any) -> int:
    """What a resize makes of the shorter side, if it sets no limit to the longer one. Else 0."""
    size, max_size = getattr(function, "size", ()), getattr(function, "max_size", None)
    if _name(function) == "Resize" and np.size(size) == 1 and size and not max_size:
        return int(np.max(size))
    return int(np.max(max_size or 0)) if _name(function) == "SmallestMaxSize" else 0


def _refuse_huge(function: Any, image: Any) -> None:
    if side := _shorter_side(function):
        sides = image.shape[:2] if isinstance(image, np.ndarray) else v2.functional.get_size(image)
        longer = side * max(sides) // min(sides)
        if side > min(sides) and side * longer > _MOST_PIXELS:
            raise DataError(
                f"{_name(function)}({side}) would enlarge a very thin image to {side} × {longer:,} "
                "pixels.\nRemove that image, or resize to a fixed (height, width)."
            )


def _with_parts(function: Any) -> list[Any]:
    """A step, and its variables or attributes: it may only wrap a recipe."""
    if inspect.isfunction(function):
        variables = _variables(function)
        return [function, *variables.nonlocals.values(), *variables.globals.values()]
    return [function, *getattr(function, "__dict__", {}).values()]


def _variables(function: Any) -> inspect.ClosureVars:
    try:
        return inspect.getclosurevars(function)
    except ValueError:  # One of them has no value, as after an `if` that was not taken.
        return inspect.ClosureVars({"all": function.__closure__}, {}, {}, set())


def _name(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _comes_from(function: Any, *libraries: str) -> bool:
    return any(kind.__module__.startswith(libraries) for kind in type(function).__mro__)


# Made-up images.


def _shapes_to_try(defaults: Defaults, size: Size) -> list[Shape]:
    if defaults.same_size:
        return [defaults.shape]
    # Odd and oblong, so that only a step which sets the size brings them all to the same one.
    side = max(*size, 224)
    sizes = [size, (2 * side + 33, side + 97), (2 * side + 65, 3 * side + 49)]
    return [(defaults.shape[0], *each) for each in sizes]


@lru_cache(maxsize=8)
def _made_up(shape: Shape) -> Tensor:
    """uint8: dark at the top left, bright at the bottom right, and a little noisy."""
    rows, columns = (np.linspace(0, 1, side, dtype=np.float32) for side in shape[1:])
    noise = np.random.default_rng(0).random(shape, np.float32)
    pixels = ((rows[:, None] + columns) / 2) ** 4 * 240 * (1 - noise / 4) + 8 * noise
    return torch.from_numpy(pixels.astype(np.uint8))


def _try(step: Step, shape: Shape, count: int) -> list[Tensor]:
    """What ``step`` makes of a made-up image with ``count`` seeds, as floats."""
    image, results = _made_up(shape), []
    for seed in range(count):
        with seeded(seed):
            result = step(image.clone(), seed)
        if isinstance(result, Tensor | np.ndarray | Image.Image):
            tensor = convert(result, "float")
            is_image = tensor.ndim == 3 and tensor.dtype == torch.float32 and tensor.numel()
            # The sum is far quicker than asking each value.
            if is_image and tensor.sum().isfinite() and not _has_mixed_axes(tensor, shape):
                results.append(tensor)
                continue
        raise ValueError(f"it returned {summarize(result)}")
    return results


def _has_mixed_axes(result: Tensor, given: Shape) -> bool:
    """Whether a side of the image has changed places with its channels."""
    return len(result) > 4 and (len(result) in given[1:] or min(result.shape[1:]) in (1, 3))


def _shapes_after(steps: Sequence[Step], shapes: list[Shape]) -> list[Shape]:
    """The shapes that the steps make of these. One that a step cannot take is left out."""
    for step in steps:
        if isinstance(step.function, ResizeToSize | RandomCropAndFlip):  # Our own need no trying.
            shapes = [(shape[0], *step.function.size) for shape in shapes]
            continue
        before, shapes = dict.fromkeys(shapes), []
        for shape in before:
            with suppress(Exception):
                shapes.append(tuple(_try(step, shape, 1)[0].shape))
    return shapes


def _one_size(shapes: list[Shape]) -> Any:
    return shapes[0][1:] if len({shape[1:] for shape in shapes}) == 1 else None
