"""Runs one check, and says how it went."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cuefusion.errors import CuefusionError
from cuefusion.runtime.threads import using_threads

_CORE = Path(__file__).parent.parent


class Outcome(NamedTuple):
    """One check of one component. The message says what to change, or why the check was skipped."""

    subject: str
    check: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""

    def __str__(self) -> str:
        return f"{self.subject}: {self.check} {self.status}. {self.message}".rstrip()


class Fault(Exception):
    """A component broke its contract."""


class Inapplicable(Exception):
    """A check makes no sense for this component."""


def require(condition: object, advice: str) -> None:
    if not condition:
        raise Fault(advice)


def only_if(condition: object) -> None:
    if not condition:
        raise Inapplicable


def attempt(subject: str, check: Callable[[Any], None], argument: object) -> Outcome:
    name = check.__name__.replace("_", " ")
    try:
        with using_threads(1):
            check(argument)
    except Inapplicable as reason:
        return Outcome(subject, name, "skipped", str(reason))
    except Fault as fault:
        return Outcome(subject, name, "failed", str(fault))
    except (Exception, SystemExit) as error:
        return Outcome(subject, name, "failed", described(error))
    return Outcome(subject, name, "passed")


def described(error: BaseException) -> str:
    """An error, and the line at which it left the first code that the core called."""
    text = str(error) if isinstance(error, CuefusionError) else f"{type(error).__name__}: {error}"
    frames = list(traceback.extract_tb((error.__cause__ or error).__traceback__))
    while any(Path(frame.filename).is_relative_to(_CORE) for frame in frames):
        del frames[0]
    frames = [frame for frame in frames if "importlib" not in frame.filename]
    return f"{text} ({frames[0].filename}, line {frames[0].lineno})" if frames else text
