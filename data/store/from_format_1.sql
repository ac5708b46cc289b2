-- Format 1 stored failures that may not have been the prompt's fault. They are asked again.
DELETE FROM calls WHERE failed OR (cut_off AND trim(json_extract(reply, '$.text')) = '');
-- A result that rested on any of them no longer counts as this job's.
UPDATE facts SET value = json_set(value, '$.fingerprint', '') WHERE key = 'summary' AND changes();
DELETE FROM facts WHERE key LIKE 'began %';
