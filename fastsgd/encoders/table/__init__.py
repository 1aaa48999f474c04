"""Tables as rows of numbers. `encoder` is scikit-learn's face, and `encoding` the fitted engine.

A `fit` needs pyarrow, and makes two passes. The first gives each column a role (`roles`), and the
second learns the features of that role (`learning`). Both keep only `summaries` that do not depend
on how the rows were cut into batches, so a stream gives the same encoder as the whole table.

A column of new rows becomes `lists` of plain values or `arrays` of Arrow. The kernels read either
into `cells`, encode those as the `features` say, and put the entries together into rows.
"""
