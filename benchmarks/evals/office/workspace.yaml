description: Agents without keywords, so that a model has to choose among them.
