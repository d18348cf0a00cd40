"""--ascend: fetching the directories above each known URL, to find unlinked files."""
