"""A site's database: keys, events, the audit log, accounts, doors and hours."""
