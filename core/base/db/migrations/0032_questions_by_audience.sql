CREATE INDEX help_questions_by_audience ON help_questions (audience);
