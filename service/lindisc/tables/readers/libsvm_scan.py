"""One pass over the bytes of LIBSVM lines. It is plain Python, which is compiled for all but small files."""

from lindisc.matrix.arrays import Floats, Integers

FINE, NO_NUMBER, NO_INDEX, LARGE_INDEX = range(4)
_NEWLINE, _SPACE, _HASH, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _COLON, _E, _Q, _I, _D = b"\n #+-.09:eqid"
_LOWER_CASE = 32


def scan(
    text: memoryview,
    largest_index: int,
    powers: Floats,
    rows: Integers,
    labels: Floats,
    indices: Integers,
    values: Floats,
    long_numbers: Integers,
    long_text: Integers,
) -> tuple[int, int, int, int, int, bool]:
    """Fills the arrays from `rows` on. `text` ends with a newline, and `powers` holds 1 to 1e22.

    `rows` gets each row's line and the end of its cells. A number that one exact division or product cannot give is
    left for a library: its text goes to `long_text`, and `long_numbers` gets its place (a cell, or −1 − row for a
    label) and the end of that text. In its place stands its sign.

    Gives the outcome, the byte at which it stopped, the counts of rows, cells and long numbers, and whether the indices
    ascend in every row.
    """
    at = line = row = cell = longs = written = 0
    begun, previous, ascending = False, -1, True
    while at < len(text):
        byte = text[at]
        if byte <= _SPACE:
            at += 1
            if byte == _NEWLINE:
                rows[row, 0], rows[row, 1] = line, cell
                line, row, begun, previous = line + 1, row + begun, False, -1
            continue
        if byte == _HASH:
            while text[at] != _NEWLINE:
                at += 1
            continue
        if byte == _Q and text[at + 1] == _I and text[at + 2] == _D and text[at + 3] == _COLON:
            while text[at] > _SPACE:
                at += 1
            continue

        token, index = at, 0
        while _ZERO <= text[at] <= _NINE:
            index = index * 10 + text[at] - _ZERO
            at += 1
        is_cell = text[at] == _COLON and at > token
        if is_cell:
            if index > largest_index or at - token > 18:
                return LARGE_INDEX, token, row, cell, longs, ascending
            at += 1
        elif begun:
            return NO_INDEX, token, row, cell, longs, ascending
        else:
            at = token

        sign = 1.0 - 2 * (text[at] == _MINUS)
        at += (text[at] == _MINUS) | (text[at] == _PLUS)
        start, whole, exponent = at, 0, 0
        while _ZERO <= text[at] <= _NINE:
            whole = whole * 10 + text[at] - _ZERO
            at += 1
        digits = at - start
        if text[at] == _POINT:
            at += 1
            while _ZERO <= text[at] <= _NINE:
                whole, exponent = whole * 10 + text[at] - _ZERO, exponent - 1
                at += 1
            digits -= exponent
        if text[at] | _LOWER_CASE == _E:
            negative, power = text[at + 1] == _MINUS, 0
            at += 1 + (negative | (text[at + 1] == _PLUS))
            digits *= _ZERO <= text[at] <= _NINE
            while _ZERO <= text[at] <= _NINE:
                power = min(power * 10 + text[at] - _ZERO, 10**6)
                at += 1
            exponent += -power if negative else power
        if not digits or (text[at] > _SPACE and text[at] != _HASH):
            return NO_NUMBER, token, row, cell, longs, ascending

        value = sign
        if digits > 18 or whole > 2**53 or abs(exponent) >= len(powers):
            for place in range(start, at):
                long_text[written + place - start] = text[place]
            written += at - start
            long_numbers[0, longs], long_numbers[1, longs] = cell if is_cell else -1 - row, written
            longs += 1
        else:
            value *= whole / powers[-exponent] if exponent <= 0 else whole * powers[exponent]
        if not begun:
            begun, labels[row] = True, float("nan") if is_cell else value
        if is_cell:
            indices[cell], values[cell] = index, value
            cell, ascending, previous = cell + 1, ascending & (index > previous), index
    return FINE, at, row, cell, longs, ascending
