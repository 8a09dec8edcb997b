CREATE TABLE t (id int PRIMARY KEY, price numeric(6,2), tags text[], changed timestamptz);
INSERT INTO t VALUES (1, 1.5, '{a,NULL}', '2025-01-01Z'), (2, NULL, NULL, NULL);
-- The first runs read the table here, and the second ones after this update.
UPDATE t SET price = 2.5, changed = '2025-02-01Z' WHERE id = 1;
