"""How one classifier differs from another for those who call it, in words. Empty if it does not."""

from lindisc.errors import listed, quoted
from lindisc.model.classifier import Classifier


def column_changes(before: Classifier, after: Classifier) -> str:
    old, new = before.encoding.kinds, after.encoding.kinds
    text = _sentences(
        {
            "Now needed": [name for name in new if name not in old],
            "No longer read": [name for name in old if name not in new],
            "Read as another kind": [name for name in new if old.get(name, new[name]) != new[name]],
        }
    )
    if not text and list(old) != list(new):
        return f"Their order is now {listed(list(new))}, which matters to rows without names."
    return text


def class_changes(before: Classifier, after: Classifier) -> str:
    # By type too, since 1 equals True.
    old, new = ([(type(label), label) for label in each.classes] for each in (before, after))
    text = _sentences(
        {
            "New": [label for kind, label in new if (kind, label) not in old],
            "Gone": [label for kind, label in old if (kind, label) not in new],
        }
    )
    if not text and len(new) == 2 and before.coding.positive != after.coding.positive:
        return f"The positive class is now {quoted(after.classes[after.coding.positive])}, so scores change sign."
    return text


def _sentences(lists: dict[str, list[str]]) -> str:
    return " ".join(f"{title}: {listed(values, 20)}." for title, values in lists.items() if values)
