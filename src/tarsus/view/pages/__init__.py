"""The pages that show the result of a study, in `hardware`, `design`, `friction` and `training`.

A `*_page` module writes one offline HTML file. A `*_tables` module has the rows of text that the page and the
terminal share. The other modules make Plotly figures.
"""
