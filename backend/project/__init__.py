"""One live Label Studio project: sync, queue, worker and history."""
