"""Quantities as people read them."""


def _scaled(value: float, units: tuple[str, ...], step: int) -> str:
    for unit in units:
        if value < 999.5 or unit == units[-1]:
            break
        value /= step
    digits = 0 if value >= 99.95 or value == 0 or unit == "B" else 1 if value >= 9.995 else 2
    return f"{value:,.{digits}f} {unit}"


def seconds(value: float) -> str:
    return _scaled(value * 1e9, ("ns", "µs", "ms", "s"), 1000) if value else "0"


def size(value: float) -> str:
    return _scaled(value, ("B", "kB", "MB", "GB", "TB"), 1000)


def giga(value: float) -> str:
    """In billions, without a unit."""
    return f"{value / 1e9:,.{0 if value >= 99.95e9 else 1 if value >= 0.995e9 else 2}f}"


def percent(part: float, whole: float) -> str:
    share = part / whole if whole else 0
    return f"{share:.0%}" if share >= 0.0995 else f"{share:.1%}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
