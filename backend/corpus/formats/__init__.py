"""Files in and out."""

from backend.corpus.formats.reading import read_corpus, read_tasks
from backend.corpus.formats.task import ReadOptions, Task
from backend.corpus.formats.writing import output_format, write_tasks

__all__ = ["ReadOptions", "Task", "output_format", "read_corpus", "read_tasks", "write_tasks"]
