"""Plans: the tables that tell the shim how to make a call. `plan.h` there has their structs."""
