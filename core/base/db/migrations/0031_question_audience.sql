-- A question has its message's audience, so that a list need not read each message to pass over those out of reach.
ALTER TABLE help_questions ADD COLUMN audience text;
UPDATE help_questions SET audience = (SELECT audience FROM messages WHERE id = message);

CREATE FUNCTION copy_question_audience() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.audience := (SELECT audience FROM messages WHERE id = NEW.message);
    RETURN NEW;
END $$;
CREATE TRIGGER copy_question_audience BEFORE INSERT OR UPDATE OF message ON help_questions
    FOR EACH ROW EXECUTE FUNCTION copy_question_audience();

-- Until the planner knows the new column, it takes every audience for rare.
ANALYZE help_questions;
