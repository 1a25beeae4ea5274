"""What deleting a person cannot reach."""

from datetime import datetime

from edge_runtime.gallery.site_store import SiteStore


def not_erased(store: SiteStore) -> list[str]:
    """Sentences for the operator, just after a deletion."""
    database = store.database
    left = ["Their events and audit entries stay, under an id and with no name."]
    if database.wipe_owed:
        left.append(
            "Another program is reading the database, so their key is still in its journal. "
            "A running door or the next command wipes it once that program has finished."
        )
    [(doors,)] = database.execute("SELECT count(*) FROM doors")
    if doors:
        left.append(
            "Another door erases them when it next reaches this hub. See `nightgate doors`."
        )
    [(backed_up,)] = database.execute("SELECT max(time) FROM actions WHERE kind = 'backed_up'")
    newest = f" (the last is of {datetime.fromtimestamp(backed_up):%Y-%m-%d})" if backed_up else ""
    left.append(
        f"Backups{newest}, exports, recordings, the original photos, and whatever was sent to a "
        "webhook or Home Assistant still hold them."
    )
    return left
