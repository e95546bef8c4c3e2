"""What is remembered, found again and forgotten.

The modules here hold a thread's history, facts and working memory. `knowledge/` takes in the team's documents,
and `recall/` is the one index in which messages, facts and documents are searched. `timeline/` writes out a
whole thread. Start reading at `provider.py`.
"""
