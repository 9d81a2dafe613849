"""`bias.toml`: a lab's own correction."""

import itertools
from contextlib import suppress
from pathlib import Path

import msgspec

from capture.atomic import atomic_write
from capture.errors import BadInputError
from capture.toml_files import read_toml, toml_text
from rig.anatomy import EVERY_ANGLE
from rig.errors import InputError
from rig.model.angles import by_column
from rig.model.bias import VERSION, Bias

_PREFACE = """\
# A lab's own correction of surround-rig's angles. All figures are in degrees.
#
# [method]      What it was learnt for. It is refused for results that were measured otherwise.
# [angles]      bias_deg is ours minus the reference, and is taken off each reading. The RMSEs are
#               before that, and after it on people whom it was not learnt from.
# [conditions]  One for each movement of the study, with the lowest and highest of its trials.
#               In a trial like those, sd_deg is the systematic error that remains.

"""


def read_bias(path: Path) -> Bias:
    if not path.is_file():
        raise InputError("bias_file_missing", path=path)
    try:
        bias = msgspec.convert(read_toml(path, VERSION), Bias)
    except BadInputError as error:
        raise InputError(error) from error
    except msgspec.ValidationError as error:
        raise InputError("bias_file_unusable", path=path, cause=str(error).replace("`$.", "`")) from None
    # A mistyped name would leave its angle raw, with no word of it.
    named = {*bias.angles, *(column for studied in bias.conditions for column in studied.sd_deg)}
    if not bias.method.skeleton and (unknown := sorted(named - by_column(EVERY_ANGLE).keys())):
        raise InputError("bias_angle_unknown", path=path, column=unknown[0])
    return bias


def write_bias(bias: Bias, folder: Path) -> Path:
    """As `bias.toml`, or else `bias-2.toml`…: results that rest on an earlier file need it as it is."""
    for name in itertools.chain(["bias"], (f"bias-{number}" for number in itertools.count(2))):
        if not (path := folder / f"{name}.toml").exists():
            break
        with suppress(InputError):
            if read_bias(path).digest == bias.digest:
                return path
    folder.mkdir(parents=True, exist_ok=True)
    tables = msgspec.to_builtins(bias)
    # The writer would put the conditions first, and they are the longest and the least read.
    conditions = [toml_text({"conditions": [studied]}) for studied in tables.pop("conditions")]
    with atomic_write(path) as draft:
        draft.write_text(
            _PREFACE + "\n".join([toml_text(tables), *conditions]), encoding="utf-8", newline="\n"
        )
    return path
