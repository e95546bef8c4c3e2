-- NOT IN listed every public channel for each source. This looks up the one channel by its key.
CREATE OR REPLACE FUNCTION is_withheld(s sources, here text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT s.erased OR s.audience <> '' AND NOT EXISTS (
        SELECT FROM audiences_visible_in(here) AS visible WHERE visible = s.audience)
$$;
