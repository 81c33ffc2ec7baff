"""Opening the files that users have, and saying what was found in them."""
