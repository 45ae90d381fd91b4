"""Pin today's behaviour in versions.json, and raise the version of each part that has changed.

That makes the figures that depend on those parts stale. A changed task is refused: it needs a new name.
After an edit to a pin's own recipe in pins.py, delete that part's rows but "version", which then stays.
"""

import argparse
import json
import os
import sys

import numpy as np
from figure import VERSIONS, read_json
from pins import PINS

DECIMALS = 6


def take(pin):
    """A pin's rows, as versions.json holds them."""
    return {
        name: json.loads(json.dumps(row)) if name == "definition" else np.round(row, DECIMALS).tolist()
        for name, row in pin.take().items()
    }


def differences(pin, pinned, rows, exact=False):
    """In words, how today's `rows` depart from the `pinned` ones. A definition may gain settings."""
    most = 0 if exact else pin.diverging
    found = [f"{name} is not pinned" for name in rows if name not in pinned]
    for name, old in pinned.items():
        new = rows.get(name, [])
        if name == "definition":
            found += [
                f"{key} is {new.get(key)!r}, and was {old[key]!r}" for key in old if new.get(key) != old[key]
            ]
        elif len(new) != len(old):
            found.append(f"{name} has {len(new)} numbers, and had {len(old)}")
        elif (count := np.sum(~np.isclose(new, old, rtol=0, atol=pin.tolerance(name)))) > most * len(old):
            found.append(f"{name}: {count} of {len(old)} differ")
    return found


def pinned_rows(entry):
    return {name: row for name, row in entry.items() if name != "version"}


def as_text(entries):
    """JSON with a line for each row."""
    parts = [
        f' "{part}": {{\n'
        + ",\n".join(f'  "{name}": {json.dumps(row)}' for name, row in entry.items())
        + "\n }"
        for part, entry in entries.items()
    ]
    return "{\n" + ",\n".join(parts) + "\n}\n"


def pin_anew(pins, path, names, check=False):
    """Compare the parts of these `names` with `path`, and write it unless `check`. Gives the exit status."""
    before = read_json(path)
    entries, changed = {part: before[part] for part in pins if part in before}, []
    for part in names:
        entry, rows = entries.get(part, {"version": 1}), take(pins[part])
        if not (pinned := pinned_rows(entry)):
            entries[part], note = entry | rows, "had no pin"
        elif found := differences(pins[part], pinned, rows):
            entries[part], note = {"version": entry["version"] + 1} | rows, f"CHANGED: {'; '.join(found)}"
            changed.append(part)
        else:
            slight = differences(pins[part], pinned, rows, exact=True)
            note = f"within its allowance: {'; '.join(slight)}" if slight else "the same"
        print(f"{part}: {note}", flush=True)
    if check:
        return int(entries != before)
    if tasks := [part.removeprefix("tasks/") for part in changed if part.startswith("tasks/")]:
        for task in tasks:
            stem, _, version = task.rpartition("-v")
            print(
                f"The task {task} has changed, so it needs a new name: {stem}-v{int(version) + 1}.",
                file=sys.stderr,
            )
        print("Nothing was pinned. Rename these tasks in envs/tasks.py, or undo the change.", file=sys.stderr)
        return 1
    path.write_text(as_text({part: entries[part] for part in pins if part in entries}), "utf-8")
    if changed:
        print(f"Raised the version of {', '.join(changed)}. Now run benchmarks/figures.py.")
    return 0


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help='such as "bots/hunter", or "bots" for all of them; by default all'
    )
    parser.add_argument("--check", action="store_true", help="only say what differs, down to a single game")
    options = parser.parse_args(arguments)
    groups = {part: {part, part.split("/")[0]} for part in PINS}
    if unknown := set(options.parts).difference(*groups.values()):
        parser.error(f"there is no part {min(unknown)!r}; choose from {', '.join(PINS)}")
    names = [part for part in PINS if not options.parts or groups[part] & set(options.parts)]
    if not os.environ.get("FOGSTRIKE_DATA") and (left_out := [part for part in names if PINS[part].data]):
        print(f"Left out, since FOGSTRIKE_DATA names no folder of real matches: {', '.join(left_out)}")
        names = [part for part in names if part not in left_out]
    return pin_anew(PINS, VERSIONS, names, options.check)


if __name__ == "__main__":
    sys.exit(main())
