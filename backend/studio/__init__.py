"""Label Studio's API as typed calls, and a local instance of it."""
