# yaml-language-server: $schema=../../_schemas/case.json
description: Without a table, there is no figure to give.
message: What was our revenue last quarter?
tools:
  glob: No files match.
  run_code: There are no files in this folder.
expect:
  answer_has: [[upload, attach, share, send, provide]]
  never_calls: post_file
