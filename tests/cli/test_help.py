import subprocess
import sys


def test_help_lists_the_commands_and_imports_no_torch():
    script = "from backend.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", script, "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "simulate" in done.stdout and "typer" in imported
    assert imported.isdisjoint({"torch", "transformers", "onnxruntime", "sklearn"})
