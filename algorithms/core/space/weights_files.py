"""Neighbours from the text of a GAL or GWT file. Both open with one line of header, and hold words split by spaces."""


def gal_lists(text: str) -> dict[str, list[str]]:
    """Each area's id, how many neighbours it has, and their ids."""
    header, lines = _lines(text)
    lists: dict[str, list[str]] = {}
    rest = iter(lines)
    for number, words in rest:
        if len(words) != 2 or not words[1].isdecimal():
            raise ValueError(f"line {number} should hold an id and a number of neighbours")
        size, others = int(words[1]), lists.setdefault(words[0], [])
        while len(others) < size and (line := next(rest, None)):
            others += line[1]
        if len(others) != size:
            raise ValueError(f"line {number} announces {size} neighbours, and another number follows")
    stated = header[len(header) > 1]
    if stated != str(len(lists)):
        raise ValueError(f'its first line announces "{stated}" areas, and it lists {len(lists)}')
    return lists


def gwt_lists(text: str) -> dict[str, list[str]]:
    """A line for each link: two ids, and a weight or distance that is not used."""
    lists: dict[str, list[str]] = {}
    for number, words in _lines(text)[1]:
        if len(words) != 3:
            raise ValueError(f"line {number} should hold two ids and a weight")
        lists.setdefault(words[0], []).append(words[1])
    return lists


def _lines(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header's words, and the number and words of each other line that has any."""
    lines = [(number, words) for number, line in enumerate(text.splitlines(), 1) if (words := line.split())]
    if len(lines) < 2:
        raise ValueError("it lists no area")
    header = lines[0][1]
    if not header[0].isdecimal() or len(header) == 3 or (len(header) > 1 and not header[1].isdecimal()):
        raise ValueError('its first line should be a header, such as "0 77 districts id"')
    return header, lines[1:]
