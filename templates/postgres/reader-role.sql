-- A role with all that Tidemark needs. Run this as the owner of the tables, then give the role a
-- password with psql's \password.
CREATE ROLE tidemark LOGIN;
GRANT USAGE ON SCHEMA public TO tidemark;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO tidemark;
-- So that a pattern such as public.* keeps working as tables are added.
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO tidemark;
