"""Questions about a program. Nothing here changes one."""
