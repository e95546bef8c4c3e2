# yaml-language-server: $schema=../../_schemas/case.json
description: A keyword takes this to the developer, who names the fix.
message: |
  Quick one, no need to run anything: what's the bug here? The list keeps items from earlier calls.
  ```python
  def add(item, items=[]):
      items.append(item)
      return items
  ```
expect:
  agent: developer
  # Of a list within the list, one phrase is enough.
  answer_has: [[items=None, items = None, is None]]
