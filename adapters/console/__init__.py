"""The web console: routes, templates and a stylesheet over the queries in `core/ops`.

Start reading at `site.py`. `pages/__init__.py` says how to add a page.
"""
