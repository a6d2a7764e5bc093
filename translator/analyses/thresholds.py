"""The constants that the analyses rest on. Those of the passes are in `passes.machine`."""

# Costs, in units of one addition.
DIVISION_COST = 8
LIBRARY_FUNCTION_COST = 40  # such as `exp`
CALL_COST = 50
GATHER_COST = 4  # of a load whose index is itself loaded
COMPLEX_FACTOR = 4
BARRIERS_IN_A_REGION = 3  # that take as long as to start and end a parallel region

# What stands for a number that is not known.
UNKNOWN_ARGUMENT = 512  # one that no preset gives
UNKNOWN_EXTENT = 32  # one that the data decides
UNKNOWN_COUNT = 4096  # one that a loop has counted, such as a mask's true elements
UNKNOWN_TRIPS = 16
NEGLIGIBLE_TRIPS = 16  # `n + 16` trips count as `n`
TOY_ELEMENTS = 4096  # a preset with no larger argument says nothing of real sizes
SHORT_AXIS = 16  # in any other, such an axis is taken to stay short
LARGE_ELEMENTS = 4_000_000

# Memory.
STACK_BYTES = 2048  # of the largest buffer on the stack
# A bound with a larger constant than this comes from the range of a dtype, not from the problem.
PLAUSIBLE_CONSTANT = 1 << 14
WIDEST_BORDER = 8  # elements, of a grid

# Effort.
MOST_PAIRS = 1024  # of accesses to one buffer; more count as a dependence, unexamined
MOST_FACTORS = 5  # of an estimate of work; a deeper nest is taken to be large
MOST_RANGES = 12  # of a vector's stored elements, that are kept in mind
