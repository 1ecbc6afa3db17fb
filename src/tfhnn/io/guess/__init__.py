"""All that is guessed about a file's layout. The rest of `io` follows what it is told.

A guess only proposes a reading. `io.checks` can stop it, and `io.advice` then words the options.

- `rows`: the separator, the title, the header and the totals.
- `columns`: which columns hold the groups, the members and the ids of nodes.
- `lists`: which columns hold lists, and what separates their items.
"""
