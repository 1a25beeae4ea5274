"""The arguments of each command's example in `--help`."""

EXAMPLES = {
    "init": "~/door",
}
