project:
  output-dir: _output
  render: ["[1-6]-*.qmd"]

engine: knitr
format:
  html:
    embed-resources: true
    html-math-method: mathml
    html-table-processing: none
    grid:
      body-width: 1000px
      margin-width: 100px
      sidebar-width: 100px
    df-print: kable
    fig-width: 7
    fig-height: 4.2
    include-after-body: _contents.html
    css: _style.css
