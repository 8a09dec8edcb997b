INSERT INTO `_tidemark_state_t` (entry, state) VALUES (0, '')

BEGIN TRANSACTION;
SELECT IF(MAX(entry) = 0, TRUE, ERROR('Another run committed first')) FROM `_tidemark_state_t`;
UPDATE `_tidemark_state_t` SET entry = 1, state = @state WHERE TRUE;
INSERT INTO `t` (`id`, `v`, `system_timestamp_of_extraction`, `rdbm_record_last_updated`) SELECT s.`id`, s.`v`, s.`system_timestamp_of_extraction`, s.`rdbm_record_last_updated` FROM `STAGING` s;
INSERT INTO `_tidemark_runs` (target, entry, run_id, ended_at, report) VALUES ('t', 1, 'RUN', CURRENT_TIMESTAMP(), @report);
COMMIT TRANSACTION;

INSERT INTO `STAGING` (`id`, `v`, `system_timestamp_of_extraction`, `rdbm_record_last_updated`, _tidemark_deleted) SELECT s.`id`, s.`v`, s.`system_timestamp_of_extraction`, s.`rdbm_record_last_updated`, FALSE FROM `STAGING` s LEFT JOIN (SELECT t.`id`, TO_JSON_STRING(STRUCT(t.`id` AS c0, t.`v` AS c1)) AS _tidemark_row FROM (SELECT t.`id` AS `id`, t.`v` AS `v`, t.`system_timestamp_of_extraction` AS `system_timestamp_of_extraction`, t.`rdbm_record_last_updated` AS `rdbm_record_last_updated` FROM `t` t) t WHERE TRUE AND t.`id` BETWEEN 1 AND 1) t ON t.`id` = s.`id` WHERE t._tidemark_row IS DISTINCT FROM TO_JSON_STRING(STRUCT(s.`id` AS c0, s.`v` AS c1))

SELECT COUNT(*) FROM (SELECT t.`id` FROM (SELECT t.`id` AS `id`, t.`v` AS `v`, t.`system_timestamp_of_extraction` AS `system_timestamp_of_extraction`, t.`rdbm_record_last_updated` AS `rdbm_record_last_updated` FROM `t` t) t WHERE NOT EXISTS (SELECT 1 FROM `STAGING` s WHERE t.`id` = s.`id`) UNION ALL SELECT s.`id` FROM `STAGING` s WHERE NOT s._tidemark_deleted) t

SELECT MIN(t.`id`), MAX(t.`id`) FROM (SELECT t.`id` FROM (SELECT t.`id` AS `id`, t.`v` AS `v`, t.`system_timestamp_of_extraction` AS `system_timestamp_of_extraction`, t.`rdbm_record_last_updated` AS `rdbm_record_last_updated` FROM `t` t) t WHERE NOT EXISTS (SELECT 1 FROM `STAGING` s WHERE t.`id` = s.`id`) UNION ALL SELECT s.`id` FROM `STAGING` s WHERE NOT s._tidemark_deleted) t

INSERT INTO `STAGING` (`id`, _tidemark_deleted) SELECT t.`id`, TRUE FROM (SELECT t.`id` AS `id`, t.`v` AS `v`, t.`system_timestamp_of_extraction` AS `system_timestamp_of_extraction`, t.`rdbm_record_last_updated` AS `rdbm_record_last_updated` FROM `t` t) t WHERE NOT EXISTS (SELECT 1 FROM `STAGING` s WHERE t.`id` = s.`id`) AND NOT EXISTS (SELECT 1 FROM `STAGING` s WHERE t.`id` = s.`id`) AND MOD(CAST('0x' || SUBSTR(TO_HEX(SHA256(ARRAY_TO_STRING([CAST(t.`id` AS STRING)], '|'))), 1, 15) AS INT64), 1) - (0) IN UNNEST([0])

BEGIN TRANSACTION;
SELECT IF(MAX(entry) = 1, TRUE, ERROR('Another run committed first')) FROM `_tidemark_state_t`;
UPDATE `_tidemark_state_t` SET entry = 2, state = @state WHERE TRUE;
MERGE INTO `t` t USING `STAGING` s ON t.`id` = s.`id`
WHEN MATCHED AND s._tidemark_deleted THEN DELETE
WHEN MATCHED THEN UPDATE SET t.`id` = s.`id`, t.`v` = s.`v`, t.`system_timestamp_of_extraction` = s.`system_timestamp_of_extraction`, t.`rdbm_record_last_updated` = s.`rdbm_record_last_updated`
WHEN NOT MATCHED AND NOT s._tidemark_deleted THEN INSERT (`id`, `v`, `system_timestamp_of_extraction`, `rdbm_record_last_updated`) VALUES (s.`id`, s.`v`, s.`system_timestamp_of_extraction`, s.`rdbm_record_last_updated`);
INSERT INTO `_tidemark_runs` (target, entry, run_id, ended_at, report) VALUES ('t', 2, 'RUN', CURRENT_TIMESTAMP(), @report);
COMMIT TRANSACTION;

INSERT INTO `_tidemark_state_history` (entry, state) VALUES (0, '')

BEGIN TRANSACTION;
SELECT IF(MAX(entry) = 0, TRUE, ERROR('Another run committed first')) FROM `_tidemark_state_history`;
UPDATE `_tidemark_state_history` SET entry = 1, state = @state WHERE TRUE;
INSERT INTO `history` (`id`, `v`, `system_timestamp_of_extraction`, `rdbm_record_last_updated`) SELECT s.`id`, s.`v`, s.`system_timestamp_of_extraction`, s.`rdbm_record_last_updated` FROM `STAGING` s;
INSERT INTO `_tidemark_runs` (target, entry, run_id, ended_at, report) VALUES ('history', 1, 'RUN', CURRENT_TIMESTAMP(), @report);
COMMIT TRANSACTION;

INSERT INTO `STAGING` (`id`, `w`, `system_timestamp_of_extraction`, `rdbm_record_last_updated`, _tidemark_deleted) SELECT s.`id`, s.`w`, s.`system_timestamp_of_extraction`, s.`rdbm_record_last_updated`, FALSE FROM `STAGING` s LEFT JOIN (SELECT t.`id`, TO_JSON_STRING(STRUCT(t.`id` AS c0, t.`w` AS c1)) AS _tidemark_row FROM (SELECT t.* FROM (SELECT t.`id` AS `id`, t.`v` AS `w`, t.`system_timestamp_of_extraction` AS `system_timestamp_of_extraction`, t.`rdbm_record_last_updated` AS `rdbm_record_last_updated` FROM `history` t) t WHERE EXISTS (SELECT 1 FROM `STAGING` s WHERE t.`id` = s.`id`) AND t.`id` BETWEEN 1 AND 1 QUALIFY COUNT(*) OVER (PARTITION BY TO_JSON_STRING(STRUCT(t.`id` AS c0)) ORDER BY t.`system_timestamp_of_extraction` DESC) = 1) t WHERE TRUE AND t.`id` BETWEEN 1 AND 1) t ON t.`id` = s.`id` WHERE t._tidemark_row IS DISTINCT FROM TO_JSON_STRING(STRUCT(s.`id` AS c0, s.`w` AS c1))

ALTER TABLE `history` RENAME COLUMN `_tidemark_2_ATTEMPT_trial` TO `_tidemark_2_ATTEMPT_pending`

BEGIN TRANSACTION;
SELECT IF(MAX(entry) = 1, TRUE, ERROR('Another run committed first')) FROM `_tidemark_state_history`;
UPDATE `_tidemark_state_history` SET entry = 2, state = @state WHERE TRUE;
INSERT INTO `history` (`id`, `v`, `system_timestamp_of_extraction`, `rdbm_record_last_updated`) SELECT s.`id`, s.`w`, s.`system_timestamp_of_extraction`, s.`rdbm_record_last_updated` FROM `STAGING` s;
INSERT INTO `_tidemark_runs` (target, entry, run_id, ended_at, report) VALUES ('history', 2, 'RUN', CURRENT_TIMESTAMP(), @report);
COMMIT TRANSACTION;

ALTER TABLE `history` RENAME COLUMN `_tidemark_2_ATTEMPT_pending` TO `_tidemark_2_ATTEMPT_pending_no_more`, RENAME COLUMN `v` TO `_tidemark_2_ATTEMPT_0`, RENAME COLUMN `_tidemark_2_ATTEMPT_0` TO `w`

ALTER TABLE `history` DROP COLUMN IF EXISTS `_tidemark_2_ATTEMPT_pending_no_more`

ALTER TABLE `t` RENAME COLUMN `_tidemark_3_ATTEMPT_trial` TO `_tidemark_3_ATTEMPT_pending`

BEGIN TRANSACTION;
SELECT IF(MAX(entry) = 2, TRUE, ERROR('Another run committed first')) FROM `_tidemark_state_t`;
UPDATE `_tidemark_state_t` SET entry = 3, state = @state WHERE TRUE;
DELETE FROM `t` t WHERE TRUE;
INSERT INTO `t` (`id`, `v`, `system_timestamp_of_extraction`, `rdbm_record_last_updated`) SELECT s.`id`, s.`w`, s.`system_timestamp_of_extraction`, s.`rdbm_record_last_updated` FROM `STAGING` s;
INSERT INTO `_tidemark_runs` (target, entry, run_id, ended_at, report) VALUES ('t', 3, 'RUN', CURRENT_TIMESTAMP(), @report);
COMMIT TRANSACTION;

ALTER TABLE `t` RENAME COLUMN `_tidemark_3_ATTEMPT_pending` TO `_tidemark_3_ATTEMPT_pending_no_more`, RENAME COLUMN `v` TO `_tidemark_3_ATTEMPT_0`, RENAME COLUMN `_tidemark_3_ATTEMPT_0` TO `w`

ALTER TABLE `t` DROP COLUMN IF EXISTS `_tidemark_3_ATTEMPT_pending_no_more`
