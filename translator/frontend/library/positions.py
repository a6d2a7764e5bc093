"""`argmax` and `argmin` of a long vector, in one pass over its memory."""

from ndport.translator.frontend.library.intrinsics import Array, Function, implements

_BLOCK = 4096
_LONG = 4 * _BLOCK


@implements("positions.in_vector")
def in_vector(array: Array, extreme: Function, is_max: bool, position: Function) -> Array:
    """`position` reads its array twice, so it is given only the first block with the extreme."""
    vector = array.ravel()
    start, stop = 0, len(vector)
    if len(vector) > _LONG:
        best = vector[0]
        for block in range(0, len(vector), _BLOCK):
            peak = extreme(vector[block : min(block + _BLOCK, len(vector))])
            if best == best and not (peak <= best if is_max else peak >= best):
                best, start = peak, block
        stop = min(start + _BLOCK, len(vector))
    return start + position(vector[start:stop], 0)
