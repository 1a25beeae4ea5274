"""From photos, folders and rosters to templates in the gallery."""
