"""Name the cause of a beginner's error in Python, NumPy, pandas or torch, in any exercise.

A cause is a key of ``[causes]`` in ``autograde/i18n``. Its sentence has no parameters, so a
feedback page can show it without giving hidden cases away. The sentence says only what the rule
has seen, and names each possibility where there are several.
"""

import builtins
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset


@dataclass(frozen=True)
class Failure:
    """An exception, with what was running when it was raised."""

    error: BaseException
    #: Every frame that it passed, the outermost first.
    frames: list[FrameType]
    #: The last frame of the student's own, if any, and the expression in it that raised.
    own: FrameType | None
    code: str

    @property
    def libraries(self) -> str:
        """The functions that were running below the student's line, as ``module.Class.name``."""
        start = self.frames.index(self.own) + 1 if self.own else 0
        return " ".join(
            f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}"
            for frame in self.frames[start:]
        )

    @property
    def variables(self) -> dict[str, Any]:
        return dict(self.own.f_locals) if self.own else {}

    def values_in(self, pattern: str) -> list[Any]:
        """The variables whose names ``pattern`` captures in the student's running functions."""
        return [
            frame.f_locals[name]
            for frame in self.frames
            if self.own and frame.f_code.co_filename == self.own.f_code.co_filename
            for name in re.findall(pattern, inspect.getsource(frame.f_code))
            if name in frame.f_locals
        ]

    def attributes(self, name: str) -> Iterator[Any]:
        """``self.NAME``, in each method that was running."""
        for frame in self.frames:
            if name in (held := getattr(frame.f_locals.get("self"), "__dict__", {})):
                yield held[name]


class Rule(NamedTuple):
    """A cause, and the signs that must all be there. The three patterns are searched for."""

    cause: str
    #: In ``"ValueError: its text"``.
    error: str
    #: In :attr:`Failure.libraries`.
    inside: str = ""
    #: In the student's expression.
    code: str = ""
    when: Callable[[Failure], object] = lambda failure: True


def cause_of(failure: Failure) -> str | None:
    """The cause of the first rule that fits."""
    text, libraries = f"{type(failure.error).__name__}: {failure.error}"[:2000], failure.libraries
    for rule in RULES:
        signs = ((rule.error, text), (rule.inside, libraries), (rule.code, failure.code))
        with suppress(Exception):  # Looking into a student's objects can run their code.
            if all(re.search(*sign) for sign in signs) and rule.when(failure):
                return rule.cause
    return None


def _missing_name(failure: Failure) -> str:
    """The variable, attribute or key that was not found."""
    if isinstance(failure.error, NameError | AttributeError) and failure.error.name:
        return failure.error.name
    return re.findall(r"'(\w+)'", str(failure.error))[-1]


def _owner(failure: Failure) -> Any:
    return getattr(failure.error, "obj", None)


def _belongs_to(*kinds: type) -> Callable[[Failure], bool]:
    return lambda failure: any(hasattr(kind, _missing_name(failure)) for kind in kinds)


def _uses(*names: str) -> Callable[[Failure], bool]:
    return lambda failure: bool(failure.own and set(names) & set(failure.own.f_code.co_names))


def _is_variable(failure: Failure) -> bool:
    """A variable that holds the column's name has the very name that was looked up."""
    return isinstance(failure.variables.get(_missing_name(failure)), str)


def _is_attribute_of_self(failure: Failure) -> bool:
    return hasattr(failure.variables["self"], _missing_name(failure))


def _is_argument_of_init(failure: Failure) -> bool:
    return _missing_name(failure) in type(failure.variables["self"]).__init__.__code__.co_varnames


def _shadows_a_builtin(failure: Failure) -> bool:
    known = (failure.own.f_globals if failure.own else {}) | failure.variables
    called = re.findall(r"(?<![.\w])(\w+)\(", failure.code)
    return any(hasattr(builtins, name) and not callable(known.get(name, len)) for name in called)


def _has_class_for_transform(failure: Failure) -> bool:
    lists = (steps for steps in failure.attributes("transforms") if isinstance(steps, list))
    steps = [*failure.attributes("transform"), *(step for steps in lists for step in steps)]
    return any(isinstance(step, type) for step in steps)


def _has_tensor(failure: Failure) -> bool:
    """Whether the function that raised was working on a tensor."""
    return any(isinstance(value, torch.Tensor) for value in failure.frames[-1].f_locals.values())


def _has_pair_for_dataset(failure: Failure) -> bool:
    return any(map(is_pair_of_columns, failure.attributes("dataset")))


def is_pair_of_columns(dataset: Any) -> bool:
    """Whether ``dataset`` is ``(X, y)``, which a loader takes for two samples."""
    return (
        isinstance(dataset, tuple | list)
        and len(dataset) == 2
        and all(isinstance(part, torch.Tensor | np.ndarray) and part.ndim for part in dataset)
        and len(dataset[0]) == len(dataset[1])
    )


def _loops_over_text(failure: Failure) -> bool:
    looped = failure.values_in(r"\bfor \w+ in (\w+)\b(?![.\[(])")
    return any(isinstance(value, str) and "\n" in value.strip() for value in looped)


def _takes_max_of_lists(failure: Failure) -> bool:
    compared = failure.values_in(r"(?<![.\w])max\((\w+)\)")
    return any(isinstance(value, list) and isinstance(value[0], list) for value in compared)


def _unpacks_list_of_pairs(failure: Failure) -> bool:
    unpacked = failure.values_in(rf"(?m){re.escape(failure.code)} = (\w+) *(?:#|$)")
    return any(all(isinstance(x, tuple) and len(x) == 2 for x in value) for value in unpacked)


def _drops_rows_by_column_name(failure: Failure) -> bool:
    call = next(frame.f_locals for frame in failure.frames if frame.f_code.co_name == "drop")
    return call["axis"] in (0, "index") and set(np.ravel(call["labels"])) <= set(call["self"])


_IMPORTS = (
    "np|numpy|pd|pandas|torch|torchvision|nn|F|T|v2|transforms|datasets|Image|ImageOps|cv2|os|re"
    "|math|random|glob|csv|hashlib|itertools|jieba|nltk|Path|Counter|defaultdict|DataLoader|Subset"
    "|(Tensor|Iterable)?Dataset|ImageFolder|random_split|pad_sequence|train_test_split|get_worker_info"
)
_METHOD = r"(builtin_function_or_method|\bmethod)"
_ITERATOR = r"(generator|zip|map|filter|enumerate|reversed|\w+_iterator)"
_LACKS = "' object has no attribute"
_TENSOR_DATASET = r"TensorDataset\.__init__"
_LOADER = r"DataLoader\.__init__"

# The first that fits is taken, so a particular rule stands before a general one.
RULES = (
    # Transforms
    Rule("transform-not-made", "", when=_has_class_for_transform),
    Rule("transform-not-made", r"'<=?' not supported between .* 'float' and '(\w*Image|Tensor)"),
    Rule("compose-needs-list", r"Compose\.__init__\(\) takes|should be a sequence of callables"),
    Rule("compose-needs-list", "not iterable", inside=r"Compose\.__call__$"),
    Rule("list-not-composed", "'(list|tuple)' object is not callable", inside="torchvision"),
    Rule("transform-not-made", r"(ToTensor|ToImage|PILToTensor)\.__init__\(\) takes 1"),
    Rule("transform-not-made", r"[Ss]ize (should|can) be .*(Image|Tensor)", inside="__init__"),
    Rule("resize-two-numbers", r"^KeyError: \d+", inside="torchvision"),
    Rule("normalize-arguments", r"Normalize\.__init__\(\) missing"),
    Rule(
        "normalize-needs-lists", "'(float|int)' object is not iter|has no len", inside="Normalize"
    ),
    Rule("needs-float-tensor", r"Normalize\(\) does not support PIL|img should be Tensor Image"),
    Rule("needs-float-tensor", "Input tensor should be a float tensor"),
    Rule("normalize-channels", "must match the size|match the broadcast shape", inside="normalize"),
    Rule("path-for-image", r"(pic|img) should be .*(str|Path)'>|Unexpected type .*(str|Path)'>"),
    Rule("already-a-tensor", r"pic should be PIL Image.*torch\.Tensor"),
    Rule("array-in-transform", r"(Unexpected type|img should be PIL Image).*numpy\.ndarray"),
    Rule("crop-too-large", "Required crop size"),
    # Images and files
    Rule("not-a-picture", "cannot identify image file"),
    Rule("image-cut-short", "image file is truncated|Truncated File Read|broken data stream"),
    Rule(
        "pil-size-pair", "not iterable|2-item sequence|resampling filter", inside=r"Image\.resize"
    ),
    Rule("array-to-pil", "Cannot handle this data type"),
    Rule("pil-to-tensor", r"infer dtype of \w*Image|np\.ndarray \(got \w*Image"),
    Rule("pil-is-no-tensor", rf"Image(File)?{_LACKS}", when=_belongs_to(torch.Tensor, np.ndarray)),
    Rule("pil-is-no-tensor", r"operand type.*Image(File)?'|Image(File)?' object is not subscr"),
    Rule("imread-failed", r"!_?s(rc|size)\.empty\(\)|NoneType", when=_uses("imread")),
    Rule("no-class-folders", "Couldn't find any class folder|Found no valid file for the classes"),
    Rule("dataset-not-found", "Dataset not found"),
    Rule("file-not-found", "^FileNotFoundError"),
    Rule("folder-for-file", "^IsADirectoryError"),
    Rule("file-for-folder", "^NotADirectoryError"),
    Rule("wrong-encoding", "^UnicodeDecodeError"),
    Rule("string-for-path", "for /: 'str' and 'str'"),
    Rule("string-for-path", f"'str{_LACKS}", when=_belongs_to(Path)),
    Rule("path-for-string", f"Path{_LACKS}", when=_belongs_to(str)),
    Rule("path-not-opened", "Path' object is not iterable"),
    Rule("path-for-string", r"for \+: '\w+Path'|\(not \"\w+Path\"\)|Path' (object )?is not"),
    # Datasets and loaders
    Rule("pair-for-dataset", "", inside="collate", when=_has_pair_for_dataset),
    Rule("pair-for-dataset", r"DataLoader\.__init__\(\) got multiple values for .*'batch_size'"),
    Rule("pair-for-dataset", r"batch_size should be .*=(tensor\(|array\(|\[)", inside=_LOADER),
    Rule("tensor-dataset-arguments", f"'(tuple|list){_LACKS} 'size'", inside=_TENSOR_DATASET),
    Rule("arrays-in-tensor-dataset", "object is not callable", inside=_TENSOR_DATASET),
    Rule("lengths-differ", "Size mismatch between tensors"),
    Rule("pil-in-batch", "default_collate: .*PIL"),
    Rule("none-in-batch", "default_collate: .*NoneType"),
    Rule("method-not-called", f"default_collate: .*{_METHOD}"),
    Rule("odd-item-in-batch", "default_collate: batch must contain"),
    Rule("stack-or-cat", r"equal size, but got \[\d+(, \d+)?\] at", inside="^$"),
    Rule("uneven-channels", r"equal size, but got \[[1-4](, \d+, \d+\]) at .* and \[[1-4]\1"),
    Rule("uneven-sizes", r"equal size, but got \[([13]), \d+, \d+\] at .* and \[\1, \d+, \d+\]"),
    Rule("uneven-items", "stack expects each tensor to be equal|should be of equal size"),
    Rule("empty-dataset", "num_samples should be a positive integer.*num_samples=0"),
    Rule("sampler-with-shuffle", "^ValueError: sampler option is mutually exclusive"),
    Rule("batch-sampler-alone", "batch_sampler option is mutually exclusive"),
    Rule("stream-with-shuffle", "IterableDataset: expected unspecified"),
    Rule("loader-not-indexed", "'DataLoader' object is not (subscriptable|an iterator)"),
    Rule("split-lengths", "Sum of input lengths does not equal"),
    Rule("subset-attribute", f"'Subset{_LACKS}"),
    Rule("no-iter", "abstract class .* method '?__iter__"),
    Rule("iter-not-iterator", r"iter\(\) returned non-iterator"),
    Rule("no-getitem", "Subclasses of Dataset should implement __getitem__"),
    Rule("not-picklable", "Can't (pickle|get) local object|Can't pickle <function <lambda>"),
    # A method or a class where its result is needed
    Rule("method-not-called", rf"'{_METHOD}'|(not|got|of|\() ?{_METHOD}\b(?! \w)"),
    Rule("function-not-called", f"'function{_LACKS}"),
    Rule("class-not-called", "required positional argument: 'self'|type '(type|ABCMeta)' has no"),
    Rule("class-not-called", "'type' object (is not an instance of|cannot be (converted|cast))"),
    Rule("module-called", "'module' object is not callable"),
    Rule("name-shadowed", "object is not callable", when=_shadows_a_builtin),
    Rule("size-is-a-number", "'int' object is not callable", code=r"\.size\("),
    Rule("not-a-function", "(?<!NoneType)' object is not callable"),
    # None
    Rule("none-from-in-place", "NoneType", when=_uses("shuffle", "sort", "reverse", "thumbnail")),
    Rule("len-returns-none", "'NoneType' object cannot be interpreted", when=lambda f: not f.own),
    Rule("none-value", "'NoneType'|(non-iterable|not|got|dtype of) NoneType"),
    # pandas
    Rule("drop-without-columns", "not found in axis", when=_drops_rows_by_column_name),
    Rule("drop-without-columns", r"DataFrame\.drop\(\) takes"),
    Rule("name-in-quotes", "^KeyError", inside="pandas", when=_is_variable),
    Rule("name-in-quotes", f"'DataFrame{_LACKS}", when=_is_variable),
    Rule("label-lookup", r"^KeyError: (np\.int64\()?-?\d+\)?$", inside=r"Series\.__getitem__"),
    Rule("frame-by-position", r"^KeyError: (np\.int64\()?-?\d+\)?$", inside=r"Frame\.__getitem__"),
    Rule("frame-by-position", r"\(slice\(|None of \[Index\(\[ *\d", inside=r"Frame\.__getitem__"),
    Rule("no-such-label", "^KeyError", inside="pandas"),
    Rule("iloc-with-name", "non-integer key|requires numeric indexers|Location based indexing"),
    Rule("table-to-tensor", r"object type '(DataFrame|Series)'|(got|not) (DataFrame|Series)\b"),
    Rule("table-to-tensor", f"'(DataFrame|Series){_LACKS}", when=_belongs_to(torch.Tensor)),
    Rule("not-a-table", f"(ndarray|Tensor){_LACKS} '(i?loc|drop|columns|to_numpy|values|fillna)'"),
    Rule("text-for-numbers", r"type numpy\.(object|str)_|dimensions 'str'|invalid data type 'str'"),
    Rule("text-for-numbers", "convert string|Could not convert .* to numeric|with string dtype"),
    Rule("text-for-numbers", "'str' object cannot be interpreted", code=r"ensor\("),
    # NumPy and torch, mixed up
    Rule("astype-on-tensor", f"'Tensor{_LACKS} 'astype'"),
    Rule("copy-on-tensor", f"'Tensor{_LACKS} 'copy'"),
    Rule("function-not-method", f"ndarray{_LACKS} '(unique|median|abs|sqrt|isnan|concatenate)'"),
    Rule("list-method", f"(ndarray|Tensor){_LACKS}", when=_belongs_to(list)),
    Rule("tensor-method-on-array", f"ndarray{_LACKS}", when=_belongs_to(torch.Tensor)),
    Rule("not-pil", f"(ndarray|Tensor){_LACKS}", when=_belongs_to(Image.Image)),
    Rule("array-method-on-list", f"'list{_LACKS}", when=_belongs_to(torch.Tensor, np.ndarray)),
    Rule("values-and-indices", r"torch\.return_types"),
    Rule("numpy-says-axis", "unexpected keyword argument '(dim|keepdim)'"),
    Rule(
        "numpy-function-on-tensor",
        "invalid combination|unexpected keyword",
        inside="^numpy",
        when=_has_tensor,
    ),
    Rule("torch-dtype-in-numpy", r"Cannot interpret 'torch\.\w+' as a data type"),
    Rule("numpy-dtype-in-torch", r"must be torch\.dtype|device string: '?u?(float|int|long)"),
    Rule("numpy-dtype-in-torch", r"invalid type: '|to\(\) received an invalid .* got \((type|num)"),
    Rule("capital-tensor", r"new\(\) received an invalid combination", code=r"Tensor\("),
    Rule("from-numpy-alone", r"from_numpy\(\) takes"),
    Rule("from-numpy-needs-array", r"expected np\.ndarray \(got"),
    Rule("transpose-two", r"transpose\(\) (received an invalid|takes 2|missing)|'dim0'"),
    Rule("stack-needs-list", r"must be tuple of Tensors|(cat|stack)\(\) .* got \((Tensor|gener)"),
    Rule("items-not-tensors", r"expected Tensor as element .* got (list|tuple)"),
    Rule("needs-tensor", r"must be Tensor, not|expected Tensor as element"),
    Rule("needs-tensor", r"invalid combination of arguments - got \((numpy\.ndarray|list)"),
    Rule("array-with-tensor", r"operand type.*('numpy.ndarray' and 'Tensor'|'Tensor' and 'numpy)"),
    Rule("seed-for-generator", r"torch\.Generator, not|generator=(int|numpy)|Expected a Generator"),
    Rule("negative-stride", "stride in the given numpy array is negative"),
    Rule("tensor-reversed", "step must be greater than zero"),
    # Shapes and dtypes
    Rule("list-of-tensors", "only one element tensors can be|single element", code=r"ensor\("),
    Rule("not-one-number", "only one element tensors|cannot be converted to Scalar|to Python scal"),
    Rule(
        "max-of-lists", "sequence of length|inhomogeneous|existing size", when=_takes_max_of_lists
    ),
    Rule("ragged-lists", r"expected sequence of length \d+ at dim|inhomogeneous shape"),
    Rule("encoding-for-ids", r"infer dtype of tokenizers\.Encoding"),
    Rule("unordered-to-tensor", rf"infer dtype of (set|dict\w*|Counter|{_ITERATOR})"),
    Rule("whole-number-maths", "can't be cast to the desired output|could not infer output dtype"),
    Rule("whole-number-maths", "only support floating point|Cannot cast ufunc .*float.* to .*int"),
    Rule("slice-size", "must match the existing size|not broadcast input", code=r"\]$"),
    Rule("list-into-tensor", "can't assign a (list|tuple|numpy.ndarray) to a torch"),
    Rule("no-broadcast", "must match the size of tensor|not be broadcast"),
    Rule("no-broadcast", "doesn't match the broadcast shape"),
    Rule("reshape-count", "is invalid for input of size|cannot reshape (array|tensor)"),
    Rule("view-not-contiguous", "view size is not compatible"),
    Rule("permute-count", "number of dimensions in the tensor input does not match|axes don't"),
    Rule("no-such-dimension", "Dimension out of range|^AxisError|too many indices for"),
    Rule("cat-shapes", "Sizes of tensors must match|must have (the )?same (number of dim|shape)"),
    Rule("cat-of-numbers", "zero-dimensional (tensor|arrays).* cannot be concatenated"),
    Rule("nothing-to-join", "non-empty (TensorList|list of Tensors)|need at least one array"),
    Rule("many-truth-values", "(truth|Boolean) value of .* is ambiguous"),
    Rule(
        "bitwise-on-floats", r"bitwise_(and|or)\w*\" not implemented|ufunc 'bitwise_(and|or)' not"
    ),
    Rule("single-number", r"0-d (tensor|array)|0-dim tensor|len\(\) of unsized"),
    # Training
    Rule("layer-size", "mat1 and mat2 shapes cannot be multiplied"),
    Rule("batch-norm-of-one", "Expected more than 1 value per channel when training"),
    Rule("devices-differ", "Expected all tensors to be on the same device|not on the expected dev"),
    Rule("layer-dtype", "mat1 and mat2 must have the same dtype"),
    Rule("float-labels", "expected (scalar type Long|target dtype to be Long).* (Float|Double)"),
    Rule("int32-labels", "expected (scalar type Long|target dtype to be Long).* Int"),
    Rule("label-too-large", r"Target -?\d+ is out of bounds"),
    Rule("no-gradient", "does not require grad and does not have a grad_fn"),
    Rule("backward-twice", "backward through the graph a second time"),
    Rule("loss-not-one-number", "grad can be implicitly created only for scalar"),
    Rule("backward-on-number", f"'(int|float){_LACKS}", when=_belongs_to(torch.Tensor)),
    Rule("needs-detach", r"Can't call numpy\(\) on Tensor that requires grad"),
    # Names and classes
    Rule("missing-self", "^NameError", when=_is_attribute_of_self),
    Rule("missing-self", "^NameError", when=_is_argument_of_init),
    Rule("method-without-self", r"name 'self' is not|\.\w+\(\) takes 0 positional arguments but"),
    Rule("not-imported", f"^NameError: name '({_IMPORTS})'"),
    Rule("capital-constant", "^NameError: name '(true|false|none|null)'"),
    Rule("bare-dtype", r"^NameError: name '(long|(float|u?int)\d+)'"),
    Rule("undefined-name", "^NameError"),
    Rule("unbound-local", "^UnboundLocalError"),
    Rule("no-such-module", "^(ModuleNotFound|Import)Error"),
    Rule("no-init", r"^TypeError: \w+\(\) takes no arguments$", when=lambda f: not f.own),
    Rule("attribute-not-set", _LACKS, when=lambda f: _owner(f) is f.variables["self"]),
    Rule("attribute-not-set", _LACKS, when=lambda f: isinstance(_owner(f), Dataset) and not f.own),
    Rule("method-arguments", r"\w\.__\w+__\(\) (takes|missing)", when=lambda f: not f.own),
    Rule("signature", r"positional arguments? but|required positional", when=lambda f: not f.own),
    Rule("append-one", r"list\.append\(\) takes exactly one argument \([2-9]"),
    Rule("call-arguments", r"\(\) (takes|missing|got an unexp|got multiple|received an invalid)"),
    # Lists, dicts, strings and numbers
    Rule("iterator-for-list", rf"'{_ITERATOR}' (has no len|object is not subscriptable)"),
    Rule("view-for-list", r"'(set|dict_\w+)' object is not subscriptable"),
    Rule("view-for-list", "Population must be a sequence"),
    Rule("convert-each", r"(int|float)\(\) argument must be .* not '(list|tuple)'"),
    Rule("not-inside", "is not in the subpath of"),
    Rule("one-for-many", r"'(numpy\.)?(int|float)\d*' (has no len|object is not (iter|subscr))"),
    Rule("no-length", r"has no len\(\)", inside=r"torch\.utils\.data|autograde"),
    Rule("float-for-integer", r"slice indices must be integers|float\d*' object cannot be interp"),
    Rule("float-for-integer", r"(integers or slices|be int|ints), (not|but found).* float"),
    Rule("not-a-count", "cannot be interpreted as an integer"),
    Rule("index-dtype", "used as indices must be|only integers, slices"),
    Rule("list-by-column", "list indices must be integers or slices, not tuple", code=","),
    Rule("list-by-many", "indices must be integers or slices, not (list|tuple)|to a scalar index"),
    Rule("list-by-many", "single element can be converted to an index", code=r"^[\w.]+\[.*\]$"),
    Rule("list-arithmetic", "single element can be converted to an index", code=r"\*"),
    Rule("float-for-integer", "can't multiply sequence by non-int", inside="^random"),
    Rule("list-arithmetic", "can't multiply sequence by non-int"),
    Rule("text-as-index", "indices must be integers.* not '?str"),
    Rule("loop-over-text", "index out of range|not enough values to unpack", when=_loops_over_text),
    Rule("index-too-large", "^IndexError: .*out of (range|bounds)|indexer is out-of-bounds"),
    Rule("tensor-as-key", r"^KeyError: tensor\("),
    Rule("no-such-key", "^KeyError", inside="^$"),
    Rule("not-in-list", "(is|x) not in list"),
    Rule("unhashable", "unhashable type"),
    Rule("pairs-not-unzipped", "values to unpack", when=_unpacks_list_of_pairs),
    Rule("unpack-count", "(too many|not enough) values to unpack|cannot unpack non-iterable"),
    Rule("list-plus-item", 'can only concatenate list|only concatenate str \\(not "list'),
    Rule("list-arithmetic", r"operand type\(s\) for [-/*]+=?: .*'(list|tuple)'"),
    Rule("text-with-number", r"concatenate str|'str' and '(int|float)'|'(int|float)' and 'str'"),
    Rule("empty-integer", r"invalid literal for int\(\) with base 10: ''$"),
    Rule("not-an-integer", r"invalid literal for int\(\)"),
    Rule("string-method-on-list", f"'list{_LACKS}", when=_belongs_to(str)),
    Rule("dict-method-on-list", f"'list{_LACKS}", when=_belongs_to(dict)),
    Rule("still-a-tuple", f"'tuple{_LACKS}", when=_belongs_to(torch.Tensor, np.ndarray)),
    Rule("cannot-change", f"not support item assignment|'(tuple|range){_LACKS} '(append|sort)'"),
    Rule("changed-in-loop", "changed size during iteration"),
    Rule("sample-too-large", "[Ss]ample larger than population|larger sample than population"),
    Rule("empty-range", "high <= 0|low >= high|empty range|expects 'from' to be less than 'to'"),
    Rule("nothing-to-compare", r"(max|min)\(\) (arg is an empty|iterable argument is empty)"),
    Rule("division-by-zero", "^ZeroDivisionError"),
    Rule("calls-itself", "^RecursionError"),
    Rule("asks-for-input", "^StdinNotImplementedError|^EOFError: EOF when reading a line"),
    Rule("no-such-attribute", "^AttributeError: .*has no attribute"),
)
