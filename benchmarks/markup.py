"""Numbers and tables as Markdown."""


def table(header, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def paragraphs(*parts):
    return "\n\n".join(parts)


def number(value, form=".0%", interval=None):
    """Such as "61% (55% to 66%)", or a dash for what could not be measured."""
    if value is None:
        return "–"
    return f"{value:{form}}" + (f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else "")


def estimate(values, key, form=".0%"):
    """The number under `key`, with the interval under `key`_interval."""
    return number(values[key], form, values[f"{key}_interval"])
