-- The slash commands that have been used as a workflow's. A platform goes on listing one after its workflow has gone.
CREATE TABLE slash_commands (name text PRIMARY KEY);
