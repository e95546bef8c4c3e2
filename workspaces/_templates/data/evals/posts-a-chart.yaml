# yaml-language-server: $schema=../../_schemas/case.json
description: A chart is saved and then sent to the thread.
message: Chart the revenue by region, please.
files: sales.csv
tools:
  run_code: "Revenue by region: North 405, South 285. The chart is saved."
  read_file: A bar chart with a title and labelled axes. North is at 405, and South at 285.
  glob: The chart is there.
  post_file: Posted.
expect:
  calls:
    - {tool: run_code, arguments: {code: "*savefig*"}}
    - post_file
