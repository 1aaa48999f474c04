"""TableEncoder. Only `encoder` can be imported without pyarrow.

A `fit` makes two passes. The first gives each column a role (`roles`), and the second learns the
features of that role (`columns`). Both keep only `summaries` that do not depend on how the rows
were cut into batches, so a stream gives the same encoder as the whole table.
"""
