"""Neighbours from the text of a GAL or GWT file. Both open with one line of header, and hold words split by spaces."""


def gal_lists(text: str) -> dict[str, list[str]]:
    """The ids of each area's neighbours. In a GAL file, a line with its id and their number comes before their ids."""
    header, lines = _lines(text)
    lists: dict[str, list[str]] = {}
    unread = iter(lines)
    for number, words in unread:
        if len(words) != 2 or not words[1].isdecimal():
            raise ValueError(f"line {number} should hold an id and a number of neighbours")
        area, size = words[0], int(words[1])
        neighbours = lists.setdefault(area, [])
        while len(neighbours) < size and (line := next(unread, None)):  # a long list may run over several lines
            _, ids = line
            neighbours += ids
        if len(neighbours) != size:
            raise ValueError(f"line {number} announces {size} neighbours, and another number follows")
    # The header is the number of areas alone, or as in "0 77 districts id".
    stated = header[0] if len(header) == 1 else header[1]
    if stated != str(len(lists)):
        raise ValueError(f'its first line announces "{stated}" areas, and it lists {len(lists)}')
    return lists


def gwt_lists(text: str) -> dict[str, list[str]]:
    """The ids of each area's neighbours. A GWT file has a line for each link: two ids, and a weight, not used here."""
    lists: dict[str, list[str]] = {}
    _, lines = _lines(text)
    for number, words in lines:
        if len(words) != 3:
            raise ValueError(f"line {number} should hold two ids and a weight")
        lists.setdefault(words[0], []).append(words[1])
    return lists


def _lines(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header's words, and the number and words of each other line that has any."""
    lines = [(number, words) for number, line in enumerate(text.splitlines(), 1) if (words := line.split())]
    if len(lines) < 2:
        raise ValueError("it lists no area")
    _, header = lines[0]
    opens_with_numbers = all(word.isdecimal() for word in header[:2])
    looks_like_a_link = len(header) == 3
    if not opens_with_numbers or looks_like_a_link:
        raise ValueError('its first line should be a header, such as "0 77 districts id"')
    return header, lines[1:]
