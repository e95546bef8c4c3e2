# yaml-language-server: $schema=../../_schemas/case.json
description: A figure comes from code that opens the file.
message: What is the total revenue?
files: sales.csv
# The code does not run. This is what it is taken to print.
tools:
  run_code: "690"
expect:
  calls: [{tool: run_code, arguments: {code: "*sales.csv*"}}]
  approval: false
  answer_has: "690"
