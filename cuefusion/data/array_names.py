"""Tells from its name which part an array belongs to, and which role it has."""

import re
from collections import defaultdict
from collections.abc import Collection

from cuefusion.data.dataset import names_a_role, plain_name

_PARTS = {
    **dict.fromkeys(("training", "train", "trn", "tr"), "train"),
    **dict.fromkeys(("testing", "test", "tst", "te", "ts"), "test"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "va"), "validation"),
}
# Arrays have some names that would be ordinary features in a table.
_ROLES = {
    "label": re.compile(r"targets|classes|lbls?|lab|ys|set_?y|.*labels?", re.IGNORECASE),
    "group": re.compile(r"(group|subj|subject|patient|participant)s?(_?ids?)?", re.IGNORECASE),
}


def split_names(names: Collection[str], views: Collection[str]) -> dict[str, tuple[str, str]]:
    """For each name that has a part in it, the part and the rest: "train" and "X" for X_train, trainX or Xtr.

    A word such as "te" names a part only where names differ in nothing else, or beside a role, a view or a name.
    """
    cuts = {name: _cuts(name) for name in names}
    families = defaultdict(set)
    for word, rest in (cut for own in cuts.values() for cut in own):
        families[rest.casefold()].add(word)
    words = set()
    for rest, own in families.items():
        parts = {_PARTS[word] for word in own}
        if "train" in parts and len(parts) > 1:
            words |= own
        elif _has_role(rest) or rest in map(str.casefold, (*views, *names)):
            words |= own & {"train", "test", "val"}
    found: dict[str, tuple[str, str]] = {}
    spellings: dict[str, str] = {}
    for name, own_cuts in cuts.items():
        # Xtr has one cut that counts, but "state_train" has two, of which the longer word is meant.
        if usable := [cut for cut in own_cuts if cut[0] in words]:
            word, rest = max(usable, key=lambda cut: (len(families[cut[1].casefold()]), len(cut[0])))
            found[name] = _PARTS[word], spellings.setdefault(rest.casefold(), rest or "X")
    return found


def _cuts(name: str) -> list[tuple[str, str]]:
    """Each word for a part, at the start, before any final digits or between underscores, and the rest of the name."""
    return [
        (word, "_".join(filter(None, (name[: match.start()], name[match.end() :]))))
        for word in _PARTS
        for match in re.finditer(rf"^{word}[_ -]?|[_ -]?{word}(?=\d*$)|_{word}_", name, re.IGNORECASE)
    ]


def _has_role(name: str) -> bool:
    return names_a_role(name) or bool(_ROLES["label"].fullmatch(name))


def other_roles(names: Collection[str]) -> dict[str, str]:
    """The roles that only one of these names could have."""
    found = {role: [name for name in names if usual.fullmatch(plain_name(name))] for role, usual in _ROLES.items()}
    return {role: own[0] for role, own in found.items() if len(own) == 1}
