ALTER TABLE doors RENAME COLUMN standing TO membership;

-- At a hub: what each door last said that it holds. Pages show it, and it decides nothing.
CREATE TABLE door_reports (
    door TEXT PRIMARY KEY,
    report TEXT NOT NULL      -- JSON
) WITHOUT ROWID;

-- Any of these may have had its lease renewed until now.
INSERT INTO door_reports
    SELECT id, '{"lease_renewed": ' || strftime('%s', 'now') || '}' FROM doors
    WHERE membership IN ('joined', 'awaited');
